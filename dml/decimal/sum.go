package decimal

import (
	"encoding/binary"
	"math"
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
func (s *Sum) Add(d Decimal) { s.add(d.signed(), d.exponent) }

func (s *Sum) add(units uint256, exponent int32) {
	for i := range s.terms {
		if own := &s.terms[i]; own.exponent == exponent {
			own.total = own.total.add(units)
			return
		}
	}
	s.terms = append(s.terms, term{units, exponent})
}

// AddSum adds another total.
func (s *Sum) AddSum(other *Sum) {
	for _, t := range other.terms {
		s.add(t.total, t.exponent)
	}
}

// Reset returns the total to 0 and keeps its room.
func (s *Sum) Reset() { s.terms = s.terms[:0] }

// Decimal returns the total, rounded to 38 digits.
func (s *Sum) Decimal() (Decimal, error) {
	least := int32(math.MaxInt32)
	for i := range s.terms {
		least = min(least, s.terms[i].exponent)
	}
	// There are fewer than 500 exponents, and so many terms of this many digits cannot overflow.
	const safeDigits = 74
	var total uint256
	for i := range s.terms {
		units, gap := s.terms[i].total, int(s.terms[i].exponent-least)
		if len(s.terms) > 1 {
			if _, m := units.split(); m.digits()+gap > safeDigits {
				return s.roundFarApart(least)
			}
		}
		total = total.add(units.shiftUp(gap))
	}
	negative, m := total.split()
	return result(negative, m, int(least))
}

// roundFarApart is Decimal for terms that do not fit 256 bits at the least exponent.
func (s *Sum) roundFarApart(least int32) (Decimal, error) {
	var total, addend, factor big.Int
	for _, t := range s.terms {
		negative, m := t.total.split()
		var bytes [32]byte
		for i, word := range m.words() {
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
		for _, word := range t.total.words() {
			dst = binary.LittleEndian.AppendUint64(dst, word)
		}
		dst = binary.LittleEndian.AppendUint32(dst, uint32(t.exponent))
	}
	return dst
}

// AddBinary adds a total that AppendBinary wrote.
func (s *Sum) AddBinary(data string) {
	for ; len(data) >= termSize; data = data[termSize:] {
		word := func(i int) uint64 { return binary.LittleEndian.Uint64([]byte(data[8*i : 8*i+8])) }
		exponent := binary.LittleEndian.Uint32([]byte(data[termSize-4 : termSize]))
		s.add(uint256{word(0), word(1), word(2), word(3)}, int32(exponent))
	}
}
