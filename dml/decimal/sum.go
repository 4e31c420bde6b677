package decimal

import (
	"encoding/binary"
	"math/big"
)

// Sum is an exact total. Nothing is rounded until Decimal is called, so the
// result does not depend on the order of the additions. The zero Sum is 0.
type Sum struct {
	terms []term
}

// term totals the addends that have one exponent, in two's complement. It
// would take 10^38 of them to overflow it.
type term struct {
	total    uint256
	exponent int32
}

const termSize = 4*8 + 4

// Add adds d to the total.
func (s *Sum) Add(d Decimal) {
	m := d.magnitude()
	if d.negative {
		m = uint256{}.sub(m)
	}
	s.add(term{m, d.exponent})
}

func (s *Sum) add(t term) {
	for i := range s.terms {
		if own := &s.terms[i]; own.exponent == t.exponent {
			own.total = own.total.add(t.total)
			return
		}
	}
	s.terms = append(s.terms, t)
}

// AddSum adds another total.
func (s *Sum) AddSum(other *Sum) {
	for _, t := range other.terms {
		s.add(t)
	}
}

// Reset returns the total to 0 and keeps its room.
func (s *Sum) Reset() { s.terms = s.terms[:0] }

func (t term) split() (negative bool, magnitude uint256) {
	if int64(t.total[3]) < 0 {
		return true, uint256{}.sub(t.total)
	}
	return false, t.total
}

// Decimal returns the total, rounded to 38 digits.
func (s *Sum) Decimal() (Decimal, error) {
	switch len(s.terms) {
	case 0:
		return Decimal{}, nil
	case 1:
		negative, m := s.terms[0].split()
		return result(negative, m, int(s.terms[0].exponent))
	}
	least := s.terms[0].exponent
	for _, t := range s.terms {
		least = min(least, t.exponent)
	}
	var total, addend, factor big.Int
	for _, t := range s.terms {
		negative, m := t.split()
		var bytes [32]byte
		for i, word := range m {
			binary.BigEndian.PutUint64(bytes[24-8*i:], word)
		}
		factor.Exp(big.NewInt(10), big.NewInt(int64(t.exponent-least)), nil)
		addend.Mul(addend.SetBytes(bytes[:]), &factor)
		if negative {
			addend.Neg(&addend)
		}
		total.Add(&total, &addend)
	}
	return Parse(total.String() + "e" + big.NewInt(int64(least)).String())
}

// AppendBinary appends the exact total in a form for AddBinary. Its length varies.
func (s *Sum) AppendBinary(dst []byte) []byte {
	for _, t := range s.terms {
		for _, word := range t.total {
			dst = binary.LittleEndian.AppendUint64(dst, word)
		}
		dst = binary.LittleEndian.AppendUint32(dst, uint32(t.exponent))
	}
	return dst
}

// AddBinary adds a total that AppendBinary wrote.
func (s *Sum) AddBinary(data string) {
	for ; len(data) >= termSize; data = data[termSize:] {
		var t term
		for i := range t.total {
			t.total[i] = binary.LittleEndian.Uint64([]byte(data[8*i : 8*i+8]))
		}
		t.exponent = int32(binary.LittleEndian.Uint32([]byte(data[termSize-4 : termSize])))
		s.add(t)
	}
}
