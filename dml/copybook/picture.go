package copybook

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/dml"
)

// picture is a PICTURE with its repeats counted: X(3) is one run.
type picture []run

type run struct {
	symbol rune
	count  int
}

// The symbols of pictures, with CR and DB each taken as two C's.
const pictureSymbols = "XAN9SVPZ*+-.,$£€B0/CE"

func parsePicture(text string) (p picture, err error) {
	rest := []rune(strings.NewReplacer("CR", "CC", "DB", "CC").Replace(strings.ToUpper(text)))
	for len(rest) > 0 {
		r := run{rest[0], 1}
		if !strings.ContainsRune(pictureSymbols, r.symbol) {
			return nil, fmt.Errorf("the symbol %q in this picture is not supported", r.symbol)
		}
		if rest = rest[1:]; len(rest) > 0 && rest[0] == '(' {
			end := slices.Index(rest, ')')
			if r.count, err = strconv.Atoi(string(rest[1:max(1, end)])); err != nil || r.count < 1 || r.count > dml.MaxRecordSize {
				return nil, fmt.Errorf("a repeat in a picture is a number from 1 to %d in parentheses", dml.MaxRecordSize)
			}
			rest = rest[end+1:]
		}
		p = append(p, r)
	}
	return p, nil
}

func (p picture) count(symbols string) (n int) {
	for _, r := range p {
		if strings.ContainsRune(symbols, r.symbol) {
			n += r.count
		}
	}
	return n
}

func (p picture) only(symbols string) bool { return p.count(symbols) == p.count(pictureSymbols) }

// after returns what follows the last of a symbol, which is nothing if there is none.
func (p picture) after(symbol rune) picture {
	for i, r := range slices.Backward(p) {
		if r.symbol == symbol {
			return p[i+1:]
		}
	}
	return nil
}

// scale returns the places of a picture that is not edited. P stands for digits that are not stored.
func (p picture) scale() int {
	switch {
	case p.count("P") == 0:
		return p.after('V').count("9")
	case p.after('P').count("9") > 0:
		return p.count("P9")
	}
	return -p.count("P")
}

// scalar is the DML type of an elementary item.
type scalar struct {
	text string
	size int
	// boundary is what SYNC aligns it to, or 0.
	boundary int
}

func when(present bool, text string) string {
	if present {
		return text
	}
	return ""
}

// scalarOf gives an item its type. mainframe decides the forms that follow the machine.
func scalarOf(e *entry, mainframe bool) (scalar, error) {
	native := when(mainframe, "big endian ")
	switch e.usage {
	case "COMP-1":
		return scalar{when(mainframe, "ibm ") + "real(4)", 4, 4}, nil
	case "COMP-2":
		return scalar{when(mainframe, "ibm ") + "real(8)", 8, 8}, nil
	case "INDEX":
		return scalar{native + "unsigned integer(4)", 4, 4}, nil
	}
	p, err := parsePicture(e.picture.text)
	width := p.count(pictureSymbols) - p.count("SVP")
	display := e.usage == "" || e.usage == "DISPLAY"
	switch {
	case err != nil:
		return scalar{}, err
	case width == 0:
		return scalar{}, errors.New("this item needs a PICTURE that stores something, or items under it")
	case p.count("N") > 0 && p.only("NB0/") && (display || e.usage == "NATIONAL"):
		return scalar{text: fmt.Sprintf("%sunicode string(%d)", native, 2*width), size: 2 * width}, nil
	case p.only("X") && e.usage == "COMP-X":
		return wholeRange("big endian unsigned ", width, 0), nil
	case p.only("S9VP") && !(display && e.blankWhenZero):
		return number(e, p, native)
	case !display || p.count("N") > 0:
		return scalar{}, errors.New("this picture does not suit the item's USAGE")
	case p.count("XA") > 0, slices.ContainsFunc(trimBlanks(p), func(r run) bool { return strings.ContainsRune("B0/", r.symbol) }):
		return scalar{text: fmt.Sprintf("string(%d)", width), size: width}, nil
	}
	return edited(p, e.picture.text, width, e.blankWhenZero), nil
}

// trimBlanks drops the B's that stand among the signs at either end, and not between digits.
func trimBlanks(p picture) picture {
	isEdge := func(r run) bool { return strings.ContainsRune("B+-C$£€", r.symbol) }
	for len(p) > 0 && isEdge(p[0]) {
		p = p[1:]
	}
	for len(p) > 0 && isEdge(p[len(p)-1]) {
		p = p[:len(p)-1]
	}
	return p
}

func number(e *entry, p picture, native string) (scalar, error) {
	digits, scale := p.count("9"), p.scale()
	if digits > dml.MaxDigits || p.count("S") > 1 || p.count("V") > 1 {
		return scalar{}, fmt.Errorf("a numeric picture has at most one S, one V and %d digits", dml.MaxDigits)
	}
	unsigned := when(p.count("S") == 0, "unsigned ")
	size := dml.BinarySize(digits)
	switch e.usage {
	case "COMP":
		return scalar{fmt.Sprintf("big endian %sdecimal(%d%s, binary)", unsigned, digits, implied(scale)), size, min(size, 4)}, nil
	case "COMP-5":
		return wholeRange(native+unsigned, size, scale), nil
	case "COMP-X":
		return wholeRange("big endian "+unsigned, int(math.Ceil((float64(digits)*math.Log2(10)+float64(p.count("S")))/8)), scale), nil
	case "COMP-3":
		return scalar{text: fmt.Sprintf("%spacked decimal(%d%s)", unsigned, digits, implied(scale)), size: digits/2 + 1}, nil
	case "COMP-6":
		if unsigned == "" {
			return scalar{}, errors.New("COMP-6 with a sign is not supported, since compilers store it in different ways")
		}
		return scalar{text: fmt.Sprintf("packed decimal(%d%s, stripped)", digits, implied(scale)), size: (digits + 1) / 2}, nil
	case "NATIONAL":
		return scalar{}, errors.New("a number with USAGE NATIONAL is not supported")
	}
	// A group's SIGN clause reaches only signed items. An item's own separate sign needs no S.
	options := ""
	if size = digits; unsigned == "" || e.ownSign {
		if options = when(e.signLeading, ", sign_leading"); e.signSeparate {
			size, options = size+1, options+", sign_separate"
		}
		unsigned = ""
	}
	return scalar{text: fmt.Sprintf("%sdecimal(%d%s, zoned%s)", unsigned, size, implied(scale), options), size: size}, nil
}

func implied(scale int) string { return when(scale != 0, ","+strconv.Itoa(scale)) }

// wholeRange is a binary number that may use all its bits, whatever its picture says.
func wholeRange(prefixes string, size, scale int) scalar {
	digits := min(dml.MaxDigits, int(float64(8*size)*math.Log10(2))+1)
	return scalar{fmt.Sprintf("%sdecimal(%d%s, binary, bytes=%d)", prefixes, digits, implied(scale), size), size, min(size, 4)}
}

// written returns the picture as DML has it: a symbol for each byte. The original tells CR from DB.
func (p picture) written(original string) string {
	var text strings.Builder
	for _, r := range p {
		if !strings.ContainsRune("SVP", r.symbol) {
			text.WriteString(strings.Repeat(string(r.symbol), r.count))
		}
	}
	credit := "CR"
	if strings.Contains(strings.ToUpper(original), "DB") {
		credit = "DB"
	}
	return strings.NewReplacer("$", "L", "CC", credit).Replace(text.String())
}

// edited is a number that is stored as it is printed.
func edited(p picture, written string, width int, blankWhenZero bool) scalar {
	const digitSymbols = "9Z*"
	places := func(after picture) int {
		if n := after.count(digitSymbols); n > 0 || after.count("+-$") < 2 {
			return n
		}
		return after.count("+-$") // a floating sign runs through the places
	}
	// DECIMAL-POINT IS COMMA stands in the program, so only the picture can show it.
	point, separator := '.', ','
	if after := p.after(','); p.count(",") == 1 && p.count("V") == 0 && after.count(".") == 0 && (p.count(".") > 0 || places(after) != 3) {
		point, separator = ',', '.'
	}
	scale := implied(p.after('V').count(digitSymbols))
	switch {
	case p.count("E") > 0:
		return scalar{text: fmt.Sprintf("decimal(%d, allow_exponent, edited)", width), size: width}
	case p.count("P") > 0:
		scale = implied(p.scale())
	case scale == "":
		scale = "." + strconv.Itoa(places(p.after(point)))
	}
	signs, last := p.count("+-C"), p[len(p)-1].symbol
	plain := p.only("9V+-"+string(point)) && signs <= 1
	text := fmt.Sprintf("%sdecimal(%d%s", when(signs == 0 && p.count("S") == 0, "unsigned "), width, scale) +
		when(plain, ", zerofill") + when(signs > 0, ", sign_reserved") + when(strings.ContainsRune("+-C", last) && p[0].symbol != last, ", sign_trailing") +
		when(!plain || blankWhenZero, ", edited") + when(point == ',', `, decimal_point=","`) +
		when(p.count(string(separator)) > 0, `, thousands="`+string(separator)+`"`) +
		when(!plain || signs > 0 || blankWhenZero, `, picture="`+p.written(written)+`"`) + when(blankWhenZero, ", blank_when_zero") + ")"
	return scalar{text: text, size: width}
}
