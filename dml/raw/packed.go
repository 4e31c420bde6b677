package raw

// PackedShape describes packed decimals of at most eight bytes, whose last half-byte is the sign.
type PackedShape struct {
	// Signs says what each sign stands for: 0 for plus, 1 for minus, and more for no sign at all.
	Signs [16]byte
	// Spare has the bits of the digits that must be zero, once the sign is shifted out.
	Spare uint64
	Width int
}

// Packed reads cells four at a time, until it meets one that it cannot, and returns
// how many it read. Without assembly it reads none: the caller's own loop is its twin.
func Packed(values []int64, cells []string, shape *PackedShape) int {
	if !Assembly || len(cells) < 4 {
		return 0
	}
	// This puts a cell's bytes in a word, the last lowest, with zeros above.
	var order [16]byte
	for i := range 8 {
		if order[i], order[8+i] = 0x80, 0x80; i < shape.Width {
			order[i], order[8+i] = byte(shape.Width-1-i), byte(8+shape.Width-1-i)
		}
	}
	return packedFours(values[:len(cells)], cells[:len(cells)&^3], shape, &order)
}
