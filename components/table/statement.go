package table

import (
	"errors"
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/syntax"
)

// statement is one statement of the user's SQL, with a placeholder for each parameter and field.
type statement struct {
	sql string
	// verb is its first word, in upper case.
	verb string
	args []argument
}

// argument is a field of the record if field is set, and else a parameter's value.
type argument struct {
	field string
	value value
	// index is the field's, once it is resolved.
	index int
	class class
}

// constants returns the arguments, with NULL for fields.
func (s statement) constants() []value {
	values := make([]value, len(s.args))
	for i, a := range s.args {
		values[i] = a.value
	}
	return values
}

// temporary reports whether the statement makes or drops a temporary table.
func (s statement) temporary() bool {
	words := strings.Fields(s.sql)
	return len(words) > 1 && strings.EqualFold(words[1], "TEMPORARY")
}

// bind appends the arguments for one record.
func (s statement) bind(dst []value, r *records, row int32) []value {
	for _, a := range s.args {
		if a.field != "" {
			a.value = r.value(a.index, row, a.class)
		}
		dst = append(dst, a.value)
	}
	return dst
}

// statementsIn reads the SQL in a setting. Each :field is found in record, which may be nil, and added to fields.
func statementsIn(b *components.Binding, setting string, d dialect, record *dml.Type, fields *[]int) []statement {
	v, _ := b.Value(setting)
	sql, err := b.Loader.SQL(v)
	if !b.Check(setting, err) {
		return nil
	}
	statements, err := splitSQL(sql, d)
	b.Check(setting, err)
	for _, s := range statements {
		if slices.Contains([]string{"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "XA"}, s.verb) {
			b.Faultf(setting, "%s cannot be used here: the transaction commits with the job", s.verb)
		}
		for i, a := range s.args {
			if a.field == "" {
				continue
			} else if record == nil {
				b.Faultf(setting, "there is no record here for :%s to be a field of", a.field).Hint = "a parameter is written $" + a.field
			} else if field := b.Field(setting, a.field, record); field >= 0 && checkScalar(b, setting, record.Fields[field]) {
				if !slices.Contains(*fields, field) {
					*fields = append(*fields, field)
				}
				s.args[i].index, s.args[i].class = slices.Index(*fields, field), unknownClass
			}
		}
	}
	return statements
}

// statementIn is statementsIn for a setting that takes one statement.
func statementIn(b *components.Binding, setting string, d dialect, record *dml.Type, fields *[]int) statement {
	statements := statementsIn(b, setting, d, record, fields)
	if len(statements) > 1 {
		b.Faultf(setting, "%s takes one statement", setting)
	}
	return append(statements, statement{})[0]
}

// hole stands for a parameter while SQL is scanned.
const hole = "\x00"

// scanner cuts SQL into statements.
type scanner struct {
	dialect dialect
	values  []string
	done    []statement
	current statement
	text    strings.Builder
	// depth counts the BEGINs and CASEs that are open in a CREATE, whose body may hold semicolons.
	depth    int
	lastWord string
}

func splitSQL(sql components.SQL, d dialect) ([]statement, error) {
	if strings.Contains(strings.Join(sql.Texts, ""), hole) {
		return nil, errors.New("the SQL holds a zero byte")
	}
	s := &scanner{dialect: d, values: sql.Values}
	for rest := strings.Join(sql.Texts, hole); rest != ""; {
		size, err := s.token(rest)
		if err != nil {
			return nil, err
		}
		rest = rest[size:]
	}
	if s.endStatement(); len(s.done) == 0 {
		return nil, errors.New("there is no SQL statement here")
	}
	return s.done, nil
}

func (s *scanner) endStatement() {
	if s.current.sql = strings.TrimSpace(s.text.String()); s.current.verb != "" {
		s.done = append(s.done, s.current)
	}
	s.current, s.depth = statement{}, 0
	s.text.Reset()
}

func (s *scanner) add(a argument) {
	s.current.args = append(s.current.args, a)
	s.text.WriteString(s.dialect.placeholder(len(s.current.args)))
}

// fill puts the next values in the holes of a text.
func (s *scanner) fill(written string) string {
	parts := strings.Split(written, hole)
	for i := range len(parts) - 1 {
		parts[i], s.values = parts[i]+s.values[0], s.values[1:]
	}
	return strings.Join(parts, "")
}

// token takes the token that a text starts with, and returns its length.
func (s *scanner) token(rest string) (size int, err error) {
	word, tagged := syntax.NameLength(rest), 1+syntax.NameLength(rest[1:])
	switch c := rest[0]; {
	case components.SQLCommentLength(rest) > 0:
		size = components.SQLCommentLength(rest)
	case c == hole[0]:
		s.add(argument{value: s.parameter(s.fill(hole))})
		return 1, nil
	case c == '\'' || c == '"' || c == '`':
		return s.quoted(rest)
	case c == '$' && strings.HasPrefix(rest[tagged:], "$"):
		tag := rest[:tagged+1]
		_, after, closed := strings.Cut(rest[len(tag):], tag)
		if size = len(rest) - len(after); !closed {
			return 0, errors.New("a dollar-quoted string is not closed")
		}
	case strings.HasPrefix(rest, "::"):
		size = 2
	case c == ':' && tagged > 1:
		s.add(argument{field: rest[1:tagged]})
		return tagged, nil
	case c == ';' && s.depth <= 0:
		s.endStatement()
		return 1, nil
	case word > 0:
		size = word
		s.word(strings.ToUpper(rest[:word]))
	default:
		size = 1
	}
	if strings.Contains(rest[:size], hole) {
		return 0, errors.New("a parameter cannot be bound inside a dollar-quoted string")
	}
	s.text.WriteString(rest[:size])
	return size, nil
}

func (s *scanner) word(word string) {
	switch {
	case s.current.verb == "":
		s.current.verb = word
	case s.current.verb != "CREATE":
	case word == "END":
		s.depth--
	case s.lastWord == "END" && slices.Contains([]string{"IF", "LOOP", "WHILE", "REPEAT"}, word):
		s.depth++
	case word == "BEGIN", word == "CASE" && s.lastWord != "END":
		s.depth++
	}
	s.lastWord = word
}

// quoted takes a literal or a quoted name. With a parameter in it, a literal is bound whole, and a name is quoted anew.
func (s *scanner) quoted(rest string) (size int, err error) {
	mark := rest[:1]
	for strings.HasPrefix(rest[size:], mark) {
		end := strings.Index(rest[size+1:], mark)
		if end < 0 {
			return 0, errors.New("a quote in the SQL is not closed")
		}
		size += end + 2
	}
	if !strings.Contains(rest[:size], hole) {
		s.text.WriteString(rest[:size])
		return size, nil
	}
	whole := s.fill(strings.ReplaceAll(rest[1:size-1], mark+mark, mark))
	if mark == "'" {
		s.add(argument{value: text(whole)})
	} else {
		s.text.WriteString(quote(whole))
	}
	return size, nil
}

// parameter gives a bare parameter that is a plain number to SQLite as one, since it would rank text above any
// computed number. The servers convert text to suit its place.
func (s *scanner) parameter(written string) value {
	_, ranksText := s.dialect.(sqlite)
	_, places, _ := strings.Cut(written, ".")
	if d, err := decimal.ParseExact(written); ranksText && err == nil && string(d.AppendScaled(nil, len(places))) == written {
		return value{numberValue, written}
	}
	return text(written)
}
