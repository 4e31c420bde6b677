package ui

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"slices"
)

const pageSize = 200

// table is a page of records. Cells are text, so that the page's numbers cannot round them.
type table struct {
	Columns []string `json:"columns"`
	// A row may be shorter than the columns.
	Rows    [][]cell `json:"rows"`
	More    bool     `json:"more"`
	Misfits []string `json:"misfits"`
}

type cell struct {
	Text string `json:"text"`
	// Kind is "number", "null", or "" for text and nested values.
	Kind string `json:"kind,omitempty"`
}

func newTable() *table { return &table{Columns: []string{}, Rows: [][]cell{}, Misfits: []string{}} }

// addRecord adds a JSON object as a row, with a column for each name in the order first met.
func (t *table) addRecord(object []byte) {
	decoder, row := json.NewDecoder(bytes.NewReader(object)), make([]cell, len(t.Columns))
	for _, err := decoder.Token(); err == nil && decoder.More(); {
		token, _ := decoder.Token()
		var value json.RawMessage
		name, isName := token.(string)
		if err = decoder.Decode(&value); err != nil || !isName {
			break
		}
		if !slices.Contains(t.Columns, name) {
			t.Columns, row = append(t.Columns, name), append(row, cell{})
		}
		row[slices.Index(t.Columns, name)] = cellOf(value)
	}
	t.Rows = append(t.Rows, row)
}

func cellOf(value json.RawMessage) cell {
	const longest = 2000
	c := cell{Text: string(value)}
	switch value[0] {
	case '"':
		_ = json.Unmarshal(value, &c.Text) // the decoder has checked it
	case 'n':
		c = cell{"NULL", "null"}
	case '{', '[':
	default:
		c.Kind = "number"
	}
	if runes := []rune(c.Text); len(runes) > longest {
		c.Text = string(runes[:longest]) + "…"
	}
	return c
}

// readLines reads a page of a JSON Lines file that a job may still be writing. The leading columns come first.
func readLines(path string, start int64, leading ...string) (*table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	t, lines := newTable(), bufio.NewReader(file)
	t.Columns = append(t.Columns, leading...)
	for number := int64(0); ; number++ {
		line, err := lines.ReadBytes('\n')
		switch {
		case err == io.EOF:
			return t, nil
		case err != nil:
			return nil, err
		case len(t.Rows) == pageSize:
			t.More = true
			return t, nil
		case number >= start:
			t.addRecord(line)
		}
	}
}
