package combine

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/components/internal/keyfile"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/packed"
)

const (
	mostPatterns = 100_000
	mostChains   = 1 << 20
)

// patterns holds a lookup's regular expressions, and the lists of them that values have matched.
//
// A match must mean the same to every finder. Above its record it holds 0 if it is the
// last of its list, and else a number that the finders share for the match after it.
type patterns struct {
	byRecord []*regexp.Regexp // nil for a NULL

	mu      sync.RWMutex
	numbers map[int64]int64
	matches []int64 // by number
}

func (t *lookupTable) compilePatterns() (*patterns, error) {
	if t.file.Records() > mostPatterns {
		return nil, fmt.Errorf("a lookup holds at most %d patterns, and this has %d", mostPatterns, t.file.Records())
	}
	p, flags := &patterns{numbers: map[int64]int64{}, matches: []int64{keyfile.None}}, "s"
	if t.key.special.FoldCase {
		flags = "is"
	}
	reader, unpacker := t.file.NewReader(t.key.shape), packed.NewUnpacker(t.layout)
	var arena batch.Arena
	for record := range t.file.Records() {
		row := reader.Payload(record, &arena)
		if err := reader.Err(); err != nil {
			return nil, err
		}
		var compiled *regexp.Regexp
		if c := t.key.special.Column(unpacker.Unpack([]string{row}, batch.All(1))); !c.IsNull(0) {
			// By itself first, so that a stray bracket cannot close the group around it.
			text := strings.TrimRight(c.Strs[0], " ")
			_, err := regexp.Compile(text)
			if err == nil {
				compiled, err = regexp.Compile(`^(?` + flags + `:` + text + `)$`)
			}
			if err != nil {
				return nil, fmt.Errorf("the pattern %q is not valid: %w", text, err)
			}
		}
		p.byRecord = append(p.byRecord, compiled)
	}
	return p, nil
}

// chain returns the first match of a list of records.
func (p *patterns) chain(records []int64) (int64, error) {
	if len(records) == 0 {
		return keyfile.None, nil
	}
	match := records[len(records)-1]
	if len(records) == 1 {
		return match, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, record := range slices.Backward(records[:len(records)-1]) {
		if p.numbers[match] == 0 {
			if len(p.matches) == mostChains {
				return keyfile.None, fmt.Errorf("a lookup's patterns overlap in more than %d ways", mostChains)
			}
			p.numbers[match], p.matches = int64(len(p.matches)), append(p.matches, match)
		}
		match = p.numbers[match]<<32 | record
	}
	return match, nil
}

type patternFinder struct {
	*fileFinder
	*patterns
	// known holds the results of recent searches.
	known   map[string]int64
	search  []byte
	records []int64
	err     error
}

func (f *patternFinder) Find(keys []*batch.Column, n int, sel []int32, matches []int64) {
	const mostKnown, longestKnown = 4096, 256
	exact, values := f.encode(keys, n, sel), keys[f.key.specialArgument].Strs
	for _, row := range sel {
		value := strings.TrimRight(values[row], " ")
		f.search = append(append(f.search[:0], exact[row]...), value...)
		match, ok := f.known[string(f.search)]
		if !ok {
			if match = f.try(exact[row], value); len(f.known) == mostKnown {
				clear(f.known)
			}
			if len(f.search) <= longestKnown {
				f.known[string(f.search)] = match
			}
		}
		matches[row] = match
	}
}

func (f *patternFinder) try(exact, value string) int64 {
	f.records = f.records[:0]
	for record := f.Reader.Find(exact); record != keyfile.None; record = f.Reader.Next(record) {
		if pattern := f.byRecord[record]; pattern != nil && pattern.MatchString(value) {
			f.records = append(f.records, record)
		}
	}
	match, err := f.chain(f.records)
	f.err = cmp.Or(f.err, err)
	return match
}

func (f *patternFinder) Next(match int64) int64 {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.matches[match>>32]
}

func (f *patternFinder) Err() error { return cmp.Or(f.err, f.Reader.Err()) }
