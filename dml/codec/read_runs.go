package codec

import "github.com/weir/weir/dml/batch"

// runMarks fills a batch's runs as the reader passes their fields. A nil one does nothing.
type runMarks struct {
	runs   []batch.Run
	fields []*node
}

// start notes that a field starts so many bytes into the cursor.
func (m *runMarks) start(field *node, cursor []string, sel []int32, offset int) {
	if m == nil {
		return
	}
	for _, run := range m.runs {
		if m.fields[run.First] == field {
			for _, row := range sel {
				run.Strs[row] = cursor[row][offset:]
			}
		}
	}
}

// end notes that a field ends at an offset from the cursor.
func (m *runMarks) end(field *node, cursor []string, sel []int32, offset int) {
	if m == nil {
		return
	}
	for _, run := range m.runs {
		if m.fields[run.Last] == field {
			for _, row := range sel {
				run.Strs[row] = run.Strs[row][:len(run.Strs[row])-len(cursor[row])+offset]
			}
		}
	}
}
