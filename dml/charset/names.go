package charset

import (
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
)

//go:generate go run generate.go

// The usual sets. EBCDIC is code page 037.
var (
	UTF8    = &Set{name: "utf8", aliases: "x-ab-internal", family: utf8Family}
	ASCII   = singleByte("ascii", "us-ascii", extendedASCII, asciiRune)
	EBCDIC  = singleByte("ebcdic", "cp037 cp37", ebcdicFamily, charmap.CodePage037.DecodeByte)
	UTF16LE = &Set{name: "unicode", aliases: "utf-16 utf-16le", family: utf16Little}
	UTF16BE = &Set{name: "utf-16be", family: utf16Big}
)

var sets = []*Set{
	UTF8, ASCII, EBCDIC, UTF16LE, UTF16BE,

	generated("cp273", page273), generated("cp277", page277), generated("cp278", page278), generated("cp280", page280),
	generated("cp284", page284), generated("cp285", page285), generated("cp297", page297), generated("cp500", page500),
	singleByte("cp1047", "", ebcdicFamily, charmap.CodePage1047.DecodeByte),
	singleByte("cp1140", "cp01140", ebcdicFamily, charmap.CodePage1140.DecodeByte),
	generated("cp1141", page1141), generated("cp1142", page1142), generated("cp1143", page1143), generated("cp1144", page1144),
	generated("cp1145", page1145), generated("cp1146", page1146), generated("cp1147", page1147), generated("cp1148", page1148),

	iso("iso_8859_1", "iso_latin_1 latin1", charmap.ISO8859_1),
	iso("iso_8859_2", "iso_latin_2 latin2 iso_easteuropean", charmap.ISO8859_2),
	iso("iso_8859_3", "iso_latin_3 latin3", charmap.ISO8859_3),
	iso("iso_8859_4", "iso_latin_4 latin4", charmap.ISO8859_4),
	iso("iso_8859_5", "iso_cyrillic", charmap.ISO8859_5),
	iso("iso_8859_6", "iso_arabic", charmap.ISO8859_6),
	iso("iso_8859_7", "iso_greek", charmap.ISO8859_7),
	iso("iso_8859_8", "iso_hebrew", charmap.ISO8859_8),
	iso("iso_8859_9", "iso_turkish latin5", charmap.ISO8859_9),
	iso("iso_8859_10", "", charmap.ISO8859_10),
	iso("iso_8859_13", "", charmap.ISO8859_13),
	iso("iso_8859_14", "", charmap.ISO8859_14),
	iso("iso_8859_15", "latin9", charmap.ISO8859_15),
	iso("iso_8859_16", "", charmap.ISO8859_16),

	singleByte("windows-1250", "cp1250", extendedASCII, charmap.Windows1250.DecodeByte),
	singleByte("windows-1251", "cp1251", extendedASCII, charmap.Windows1251.DecodeByte),
	singleByte("windows-1252", "cp1252", extendedASCII, charmap.Windows1252.DecodeByte),
	singleByte("cp437", "", extendedASCII, charmap.CodePage437.DecodeByte),
	singleByte("cp850", "", extendedASCII, charmap.CodePage850.DecodeByte),

	{name: "shift_jis", aliases: "sjis cp932 windows-31j", family: shiftJIS, library: japanese.ShiftJIS},
	{name: "euc_jis", aliases: "euc-jp", family: eucJP, library: japanese.EUCJP},
	singleByte("jis_201", "", extendedASCII, jis201Rune),
}

// singleByte builds its table on first use, to keep start-up short.
func singleByte(name, aliases string, f family, runeOf func(byte) rune) *Set {
	return &Set{name: name, aliases: aliases, family: f, table: sync.OnceValue(func() *Table { return newTable(runeOf) })}
}

func generated(name, page string) *Set {
	return singleByte(name, "", ebcdicFamily, func(b byte) rune { return []rune(page)[b] })
}

// iso adds the C1 controls, which the library leaves out of some parts of ISO 8859.
func iso(name, aliases string, m *charmap.Charmap) *Set {
	return singleByte(name, aliases, extendedASCII, func(b byte) rune {
		if b < 0xA0 {
			return rune(b)
		}
		return m.DecodeByte(b)
	})
}

func asciiRune(b byte) rune {
	if b < utf8.RuneSelf {
		return rune(b)
	}
	return utf8.RuneError
}

// jis201Rune gives the one-byte characters of Shift JIS: ASCII and half-width katakana.
func jis201Rune(b byte) rune {
	if b >= 0xA1 && b <= 0xDF {
		return '｡' + rune(b-0xA1)
	}
	return asciiRune(b)
}

// Find returns the set that a DML prefix or a charset option names. Case,
// hyphens and underscores do not matter, and "ibm" is as good as "cp".
func Find(name string) (*Set, bool) {
	name = fold(name)
	for _, s := range sets {
		if fold(s.name) == name {
			return s, true
		}
		for alias := range strings.FieldsSeq(s.aliases) {
			if fold(alias) == name {
				return s, true
			}
		}
	}
	return nil, false
}

func fold(name string) string {
	name = strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "-", ""), "_", ""))
	for _, prefix := range []string{"ibm", "ebcdic"} {
		if number, ok := strings.CutPrefix(name, prefix); ok && number != "" {
			return "cp" + strings.TrimPrefix(number, "cp")
		}
	}
	return name
}

// Names lists every set by its main name.
func Names() []string {
	names := make([]string, len(sets))
	for i, s := range sets {
		names[i] = s.name
	}
	return names
}
