package raw

// Translate maps each byte of src through a table. Dst may be src.
func Translate(dst []byte, src string, table *[256]byte) {
	dst = dst[:len(src)]
	done := 0
	if Assembly && len(src) >= 32 {
		done = len(src) &^ 31
		translateBlocks(dst, src[:done], table)
	}
	for i := done; i < len(src); i++ {
		dst[i] = table[src[i]]
	}
}
