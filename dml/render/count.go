package render

import "strconv"

// Grouped writes a count with commas between its thousands.
func Grouped(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Plural returns the form of a regular noun that goes with a count.
func Plural(n int64, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// Counted writes a count and its noun: "1 byte", "2 bytes".
func Counted(n int, noun string) string { return strconv.Itoa(n) + " " + Plural(int64(n), noun) }
