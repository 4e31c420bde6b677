package jsonl

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

// TestScannerAgreesWithEncodingJSON damages sound lines at random.
func TestScannerAgreesWithEncodingJSON(t *testing.T) {
	const sound = `{"a":-1.50e+3,"long name of a member" : [true,false,null,{},[],0],"c":{"d":"x\n\"\u00e9y and more text"}}`
	const marks = "{}[]\",:\\ \t\x01-+.0e1tnu"
	random := rand.New(rand.NewPCG(1, 2))
	var s scanner
	for range 50_000 {
		line := sound
		for range 1 + random.IntN(2) {
			at := random.IntN(len(line))
			line = line[:at] + marks[random.IntN(len(marks)):][:random.IntN(2)] + line[at+random.IntN(2):]
		}
		s.start(line)
		s.value()
		if s.end(); (s.fault == "") != json.Valid([]byte(line)) {
			t.Fatalf("%s: fault %q", line, s.fault)
		}
	}
}

func TestStrings(t *testing.T) {
	for _, text := range []string{`""`, `"plain text of some length"`, `"\/\b\f\n\r\t\\\""`, `"Köln \u00e9 \ud83d\ude00 \u0000 \ufffd"`} {
		var want string
		if err := json.Unmarshal([]byte(text), &want); err != nil {
			t.Fatal(err)
		}
		var s scanner
		if s.start(text); s.quoted() != want || s.fault != "" {
			t.Errorf("%s is not read as %q: %s", text, want, s.fault)
		}
	}
}

func TestNestingIsBounded(t *testing.T) {
	var s scanner
	s.start(strings.Repeat("[", 1_000_000))
	if s.value(); !strings.Contains(s.fault, "nested more than") {
		t.Errorf("fault %q", s.fault)
	}
}
