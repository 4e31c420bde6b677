package charset

import (
	"os/exec"
	"strings"
	"testing"
	"unicode/utf8"
)

func find(t testing.TB, name string) *Set {
	t.Helper()
	s, ok := Find(name)
	if !ok {
		t.Fatalf("no character set %s", name)
	}
	return s
}

func validBytes(table *Table) string {
	var valid []byte
	for b, r := range table.Runes {
		if r != utf8.RuneError {
			valid = append(valid, byte(b))
		}
	}
	return string(valid)
}

func TestEveryValidByteSurvivesDecodingAndEncoding(t *testing.T) {
	for _, name := range Names() {
		s := find(t, name)
		if s.Table() == nil {
			continue
		}
		valid := validBytes(s.Table())
		text, bad := s.Decode(nil, valid)
		back, badBack := s.Encode(nil, string(text))
		if bad >= 0 || badBack >= 0 || string(back) != valid || s.IsEBCDIC() && len(valid) != 256 {
			t.Errorf("%s: %d valid bytes came back as % X", name, len(valid), back)
		}
	}
}

func TestTablesAgreeWithIconv(t *testing.T) {
	for _, s := range sets {
		if s.Table() == nil {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			name := strings.NewReplacer("ebcdic", "IBM037", "cp", "IBM", "_", "-", "jis_201", "CP932").Replace(s.name)
			if exec.Command("iconv", "-f", name, "-t", "UTF-8").Run() != nil {
				t.Skip("no iconv, or it lacks ", name)
			}
			iconv := exec.Command("iconv", "-f", name, "-t", "UTF-8")
			iconv.Stdin = strings.NewReader(validBytes(s.Table()))
			want, err := iconv.Output()
			if got, _ := s.Decode(nil, validBytes(s.Table())); err != nil || string(got) != string(want) {
				t.Errorf("got  %q\nwant %q, %v", got, want, err)
			}
		})
	}
}

func TestKnownText(t *testing.T) {
	for _, c := range []struct{ set, bytes, text string }{
		{"IBM-037", "\x4A\x5A\x4F\x6A", "¢!|¦"},
		{"cp500", "\x4A\x5A\x4F\x6A", "[]!¦"},
		{"ebcdic_1141", "\x9F\x4A", "€Ä"},
		{"Windows-1252", "\x80K\xF6ln", "€Köln"},
		{"ISO-8859-15", "\xA4", "€"},
		{"unicode", "A\x00\x3D\xD8\x00\xDE", "A😀"},
		{"UTF-16BE", "\x00A\xFF\xFD", "A\uFFFD"},
		{"UTF-8", "\uFFFD", "\uFFFD"},
		{"shift_jis", "a\x83\x7C\xB1\x95\x5C", "aポｱ表"},
		{"euc_jis", "a\xC9\xBD\x8E\xB1", "a表ｱ"},
	} {
		s := find(t, c.set)
		if text, bad := s.Decode([]byte("<"), c.bytes); bad >= 0 || string(text) != "<"+c.text {
			t.Errorf("%s decoded to %q, %d", c.set, text, bad)
		}
		if bytes, bad := s.Encode([]byte("<"), c.text); bad >= 0 || string(bytes) != "<"+c.bytes {
			t.Errorf("%s encoded to % X, %d", c.set, bytes, bad)
		}
	}
}

func TestBadTextIsLocated(t *testing.T) {
	for set, bytes := range map[string]string{
		"utf8": "ab\xC3", "ascii": "ab\x80", "cp1252": "ab\x81", "unicode": "a\x00\x3D\xD8b\x00", "utf-16be": "\x00a\x00",
		"shift_jis": "\x95\x5C\x95", "euc-jp": "ab\xC9a",
	} {
		if _, bad := find(t, set).Decode(nil, bytes); bad != 2 {
			t.Errorf("%s: %q is bad at %d, want 2", set, bytes, bad)
		}
	}
	for set, text := range map[string]string{"ebcdic": "é€", "ascii": "abé", "sjis": "ab😀", "unicode": "ab\xFF", "utf8": "é\xFF"} {
		if _, bad := find(t, set).Encode(nil, text); bad != 2 {
			t.Errorf("%s: %q is bad at %d, want 2", set, text, bad)
		}
	}
}

func TestIndexSkipsTheMiddleOfACharacter(t *testing.T) {
	if at := find(t, "shift_jis").Index("\x83|a|", "|"); at != 3 {
		t.Errorf("Shift JIS: %d", at)
	}
	if at := UTF16LE.Index("\x01,\x00\x01,\x00", ",\x00"); at != 4 {
		t.Errorf("UTF-16: %d", at)
	}
}

func BenchmarkDecodeEBCDIC(b *testing.B) {
	src, _ := EBCDIC.Encode(nil, "Purchase at Abshire-Lowe, 42 High St    ")
	text, dst := string(src), make([]byte, 0, 64)
	b.SetBytes(int64(len(src)))
	for b.Loop() {
		EBCDIC.Decode(dst, text)
	}
}
