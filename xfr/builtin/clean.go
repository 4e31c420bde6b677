package builtin

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/charset"
)

// maxEditLength bounds the strings of edit_distance, whose time is the product of their lengths.
const maxEditLength = 10_000

func cleanFunctions() []*Function {
	return []*Function{
		define(`string string_cleanse(bytes s, string replacement = " ")`, "Replaces each byte that is not valid in the character set of `s`. Use it on a void, or on a field read with `validate: on_use`.",
			toText(cleanse), `string_cleanse(raw_data_from_hex("41FF42"), "?")`, `"A?B"`).fallible().lenient(),
		define(`string string_convert_explicit(string s, string charset, string replacement = "?")`, "Replaces each character that the named set lacks, so that the result can be assigned to a field in that set.",
			compiled(dml.AnyString, 1, findCharset, restrictToCharset), `string_convert_explicit("5 €", "iso-8859-1")`, `"5 ?"`).fallible(),
		define(`string string_truncate_explicit(string s, int bytes)`, "The longest start of the string that takes at most that many bytes in UTF-8.",
			toText(truncateBytes), `string_truncate_explicit("café", 4)`, `"caf"`),
		define(`string translate_characters(string s, string from, string to)`, "Replaces each character that is in `from` with the one at the same position in `to`, or drops it if `to` is too short.",
			toText(translateCharacters), `translate_characters("1.234,5", ",.", ".")`, `"1234.5"`).fallible(),
		define(`int test_characters_all(string s, string set)`, "1 if every character is in `set`, as it is for an empty string.",
			compiled(dml.Int64, 1, newCharSet, func(r *row, set *charSet) int64 { return truth(!set.foundIn(r.text(0), false)) }), `test_characters_all("1010", "01")`, `1`),
		define(`int test_characters_any(string s, string set)`, "1 if some character is in `set`.",
			compiled(dml.Int64, 1, newCharSet, func(r *row, set *charSet) int64 { return truth(set.foundIn(r.text(0), true)) }), `test_characters_any("a|b", ",|")`, `1`),
		define(`string make_byte_flags(string set)`, "A set for `test_characters_all` and `test_characters_any`. In Weir that is the string itself.",
			toText(func(r *row) string { return r.text(0) }), `test_characters_any("abc", make_byte_flags("xyz"))`, `0`),
		define(`int edit_distance(string a, string b)`, "The fewest insertions, deletions and replacements of a character that turn one string into the other. Each may have up to 10,000 characters.",
			toInt(editDistance), `edit_distance("Müller", "Mueller")`, `2`).fallible(),
		define(`int hamming_distance(string a, string b)`, "The number of positions at which the characters differ. Each character past the end of the shorter string counts as one.",
			toInt(hammingDistance), `hamming_distance("1234", "1243")`, `2`),
	}
}

// foundIn reports whether s has a character that is in the set or, if member is false, one that is not.
func (set *charSet) foundIn(s string, member bool) bool {
	for _, char := range s {
		if set.has(char) == member {
			return true
		}
	}
	return false
}

func cleanse(r *row) string {
	arg, set := r.Args[0], charset.UTF8
	if arg.IsNull(r.at) || r.Args[1].Mark(r.at) != batch.Present {
		r.null()
		return ""
	}
	if arg.Mark(r.at) == batch.Invalid {
		set = arg.Type.Charset
	}
	b := r.buf
	for s := r.text(0); len(b) <= MaxText; {
		var bad int
		if b, bad = set.Decode(b, s); bad < 0 {
			break
		}
		b, s = append(b, r.text(1)...), s[min(bad+set.Unit(), len(s)):]
	}
	return r.keepLimited(b)
}

func findCharset(name string) (*charset.Set, error) {
	set, ok := charset.Find(name)
	if !ok {
		return nil, fmt.Errorf("there is no character set named %s", quote(name))
	}
	return set, nil
}

func restrictToCharset(r *row, set *charset.Set) string {
	b := r.buf
	for s := r.text(0); len(b) <= MaxText; {
		// The encoded bytes are not wanted, so they go past the end of b and are overwritten.
		encoded, bad := set.Encode(b, s)
		b = encoded[:len(b)]
		if bad < 0 {
			b = append(b, s...)
			break
		}
		b, s = append(append(b, s[:bad]...), r.text(2)...), s[nextChar(s, bad):]
	}
	return r.keepLimited(b)
}

func truncateBytes(r *row) string {
	s := r.text(0)
	end := clamp(r.int(1), len(s))
	for end > 0 && end < len(s) && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}

func translateCharacters(r *row) string {
	b, from, to := r.buf, r.text(1), r.text(2)
	for _, char := range r.text(0) {
		if found := strings.IndexRune(from, char); found < 0 {
			b = utf8.AppendRune(b, char)
		} else if at := offsetOf(to, countChars(from[:found])); at < len(to) {
			b = append(b, to[at:nextChar(to, at)]...)
		}
	}
	return r.keepLimited(b)
}

func editDistance(r *row) int64 {
	a, b := r.text(0), r.text(1)
	if max(countChars(a), countChars(b)) > maxEditLength {
		r.fail("a string is longer than the limit of %d characters", maxEditLength)
		return 0
	}
	// costs[j] is the distance from what has been read of a to the first j characters of b.
	costs := batch.Sized(r.spans, int(countChars(b))+1)
	r.spans = costs
	for j := range costs {
		costs[j] = j
	}
	for _, fromA := range a {
		diagonal, j := costs[0], 0
		costs[0]++
		for _, fromB := range b {
			j++
			diagonal, costs[j] = costs[j], min(diagonal+int(truth(fromA != fromB)), costs[j]+1, costs[j-1]+1)
		}
	}
	return int64(costs[len(costs)-1])
}

func hammingDistance(r *row) int64 {
	b, distance := r.text(1), int64(0)
	for _, fromA := range r.text(0) {
		fromB, size := utf8.DecodeRuneInString(b)
		b, distance = b[size:], distance+truth(size == 0 || fromA != fromB)
	}
	return distance + countChars(b)
}
