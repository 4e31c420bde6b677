package main

import (
	"math/bits"
	"strconv"
	"time"

	"golang.org/x/text/encoding/charmap"
)

// A record is one row being generated. Its random numbers depend only on its seed and use no floats,
// so 64-bit machines all write the same bytes, and two tables can hold the same values in different formats.
type record struct {
	row, rows int
	scale     float64
	state     uint64
	bytes     []byte
}

// scaled is a count at the chosen scale.
func (r *record) scaled(n int) int { return max(3, int(float64(n)*r.scale)) }

func (r *record) seed(n int) { r.state = scatter(uint64(n)) }

// scatter maps 64 bits one to one onto 64 that look random. It is the last step of SplitMix64.
func scatter(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// below draws from 0 to n-1.
func (r *record) below(n int) int {
	r.state += 0x9e3779b97f4a7c15
	high, _ := bits.Mul64(scatter(r.state), uint64(n))
	return int(high)
}

func (r *record) chance(percent int) bool { return r.below(100) < percent }

func (r *record) pick(from []string) string { return from[r.below(len(from))] }

// key draws from 1 to the scaled n. Some keys come twice as often as the mean, and some hardly at all.
func (r *record) key(n int) int {
	n = r.scaled(n)
	return shuffle(min(r.below(n), r.below(n)), n)
}

// shuffle maps 0 to n-1 one to one onto 1 to n, because the factor is a prime above any n.
func shuffle(i, n int) int { return 1 + int(uint64(i)*2_654_435_761%uint64(n)) }

// cents draws an amount. Most are small.
func (r *record) cents() int { return 50 + r.below(500<<r.below(10)) }

// These add to a field.

func (r *record) add(text string) *record {
	r.bytes = append(r.bytes, text...)
	return r
}

// digits adds n, with leading zeros up to the width.
func (r *record) digits(n, width int) *record {
	for rest := n / 10; width > 1; rest, width = rest/10, width-1 {
		if rest == 0 {
			r.bytes = append(r.bytes, '0')
		}
	}
	r.bytes = strconv.AppendInt(r.bytes, int64(n), 10)
	return r
}

func (r *record) words(from []string, n int) *record {
	for range n - 1 {
		r.add(r.pick(from)).add(" ")
	}
	return r.add(r.pick(from))
}

// These end a field of delimited text.

func (r *record) end()             { r.add("|") }
func (r *record) text(text string) { r.add(text).end() }
func (r *record) int(n int)        { r.digits(n, 1).end() }

func (r *record) decimal(n, places int) {
	r.bytes = appendDecimal(r.bytes, n, places)
	r.end()
}

func appendDecimal(to []byte, n, places int) []byte {
	if n < 0 {
		to, n = append(to, '-'), -n
	}
	text := record{bytes: to}
	to = text.digits(n, places+1).bytes
	if places > 0 {
		point := len(to) - places
		to = append(to, 0)
		copy(to[point+1:], to[point:])
		to[point] = '.'
	}
	return to
}

// moment is a number of seconds after the start of the data's three years.
func moment(seconds int) time.Time {
	return time.Date(2023, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(seconds) * time.Second)
}

const (
	days          = 1096
	secondsPerDay = 86400
)

func (r *record) calendar(seconds int, separator string) *record {
	year, month, day := moment(seconds).Date()
	return r.digits(year, 4).add(separator).digits(int(month), 2).add(separator).digits(day, 2)
}

func (r *record) date(day int) { r.calendar(day*secondsPerDay, "-").end() }

func (r *record) timestamp(seconds int) {
	r.calendar(seconds, "-").add(" ").digits(seconds/3600%24, 2).add(":").digits(seconds/60%60, 2).add(":").digits(seconds%60, 2).end()
}

// endLine makes the last field's delimiter a newline.
func (r *record) endLine() { r.bytes[len(r.bytes)-1] = '\n' }

// These write the fields of a mainframe record.

// packed writes an odd number of digits and a sign.
func (r *record) packed(n, digits int) {
	sign := byte(0xc)
	if n < 0 {
		sign, n = 0xd, -n
	}
	field := make([]byte, digits/2+1, 16)
	field[len(field)-1] = byte(n%10)<<4 | sign
	for i, rest := len(field)-2, n/10; i >= 0; i, rest = i-1, rest/100 {
		field[i] = byte(rest/10%10)<<4 | byte(rest%10)
	}
	r.bytes = append(r.bytes, field...)
}

var ebcdicOf = func() (table [128]byte) {
	for code := range 256 {
		if char := charmap.CodePage037.DecodeByte(byte(code)); char < 128 {
			table[char] = byte(code)
		}
	}
	return table
}()

// ebcdic pads the text that fill adds to the width, and converts it.
func (r *record) ebcdic(width int, fill func()) {
	start := len(r.bytes)
	for fill(); len(r.bytes) < start+width; {
		r.add(" ")
	}
	for i, char := range r.bytes[start:] {
		r.bytes[start+i] = ebcdicOf[char]
	}
}
