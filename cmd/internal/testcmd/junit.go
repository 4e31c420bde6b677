package testcmd

import (
	"encoding/xml"
	"os"
	"strings"
)

// suite is the results of one file, in the shape of JUnit's XML.
type suite struct {
	Name     string   `xml:"name,attr"`
	Tests    int      `xml:"tests,attr"`
	Failures int      `xml:"failures,attr"`
	Errors   int      `xml:"errors,attr"`
	Cases    []result `xml:"testcase"`
}

type result struct {
	Name    string `xml:"name,attr"`
	File    string `xml:"classname,attr"`
	Seconds string `xml:"time,attr"`
	// Failure is a wrong result, and Error is a test that could not be run.
	Failure *problem `xml:"failure"`
	Error   *problem `xml:"error"`
}

type problem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func newProblem(text string) *problem {
	first, _, _ := strings.Cut(text, "\n")
	return &problem{first, text}
}

func writeJUnit(path string, suites []*suite) error {
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suites  []*suite `xml:"testsuite"`
	}{Suites: suites}, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(xml.Header+string(text)+"\n"), 0o666)
}
