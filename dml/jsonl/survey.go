package jsonl

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/adopt"
)

// mostNames bounds the members of one object. One with more uses its names as data, and is kept as text.
const mostNames = 10_000

// sight is a set of kinds of value.
type sight uint8

const (
	sawNumber sight = 1 << iota // or a boolean
	sawDate
	sawText
	sawObject
	sawArray
)

// shape is what has been seen at one place in the lines.
type shape struct {
	seen sight
	// values counts those that were not null.
	values  int64
	names   []string
	members map[string]*shape
	elem    *shape
}

// Survey proposes a format for some lines. The zero Survey is ready for use.
type Survey struct {
	scanner
	root shape
}

// Add takes a line. One that is not a JSON object is passed over.
func (s *Survey) Add(line string) {
	s.arena.Reset()
	if s.start(line); !s.startsObject() {
		return
	}
	s.value()
	if s.end(); s.fault == "" {
		s.start(line)
		s.see(&s.root)
	}
}

func (s *Survey) see(at *shape) {
	switch s.peek() {
	case 'n':
		s.value()
		return
	case '"':
		if text := s.quoted(); at.seen&sawText == 0 && isDate(text) {
			at.seen |= sawDate
		} else {
			at.seen |= sawText
		}
	case '[':
		if at.seen |= sawArray; at.elem == nil {
			at.elem = &shape{}
		}
		for more := s.enter(']'); more; more = s.more(']') {
			s.see(at.elem)
		}
	case '{':
		if at.seen |= sawObject; at.members == nil {
			at.members = map[string]*shape{}
		}
		for more := s.enter('}'); more; more = s.more('}') {
			s.see(at.member(s.key()))
		}
	default:
		at.seen |= sawNumber
		s.value()
	}
	at.values++
}

func isDate(text string) bool {
	_, ok := adopt.ParseISO(text)
	return ok && len(text) == len("YYYY-MM-DD")
}

func (s *shape) member(name string) *shape {
	m := s.members[name]
	if m == nil && len(s.names) == mostNames {
		s.seen |= sawText
		return &shape{}
	} else if m == nil {
		m, name = &shape{}, strings.Clone(name)
		s.members[name], s.names = m, append(s.names, name)
	}
	return m
}

// Format returns a format that fits the lines.
func (s *Survey) Format() (*dml.Type, error) {
	if len(s.root.names) == 0 {
		return nil, errors.New("no line holds a JSON object with members")
	} else if s.root.seen != sawObject {
		return nil, fmt.Errorf("the lines have more than %d different names", mostNames)
	}
	return dml.Delimited(s.root.propose().Fields), nil
}

// propose falls back on a string, which takes any value as its text.
func (s *shape) propose() *dml.Type {
	switch {
	case s.seen == sawNumber:
		return dml.AnyDecimal
	case s.seen == sawDate:
		return dml.ISODate
	case s.seen == sawArray:
		return dml.VectorOf(s.elem.propose())
	case s.seen != sawObject || len(s.names) == 0:
		return dml.AnyString
	}
	record := &dml.Type{Kind: dml.Record}
	for i, name := range adopt.FieldNames(s.names) {
		m := s.members[s.names[i]]
		record.Fields = append(record.Fields, &dml.Field{Name: name, Type: m.propose(), Flagged: m.values < s.values})
	}
	return record
}
