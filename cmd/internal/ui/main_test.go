package ui_test

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/weir/weir/cmd/app"
	"github.com/weir/weir/sandbox"
)

type object = map[string]any

// TestMain lets the test's program act as weir, for the server and for the jobs that it starts.
func TestMain(m *testing.M) {
	if os.Getenv("ACT_AS_WEIR") != "" {
		os.Exit(app.Main(os.Args))
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a running `weir ui`, with a sandbox of its own.
type site struct {
	t                       *testing.T
	dir, url, origin, token string
}

func startSite(t *testing.T) *site {
	s := &site{t: t, dir: filepath.Join(t.TempDir(), "billing")}
	extra, err := txtar.ParseFile("testdata/sandbox.txtar")
	must(t, errors.Join(err, sandbox.Init(s.dir, "sales")))
	must(t, txtar.Write(extra, s.dir))
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self, "ui", s.dir)
	cmd.Env = append(os.Environ(), "ACT_AS_WEIR=1", "AB_WORK_DIR="+t.TempDir())
	out, err := cmd.StdoutPipe()
	must(t, errors.Join(err, cmd.Start()))
	t.Cleanup(func() { must(t, errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait())) })
	line, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	s.url = strings.TrimSpace(line)
	s.origin, s.token, _ = strings.Cut(s.url, "/#token=")
	return s
}

func (s *site) write(path, text string) {
	s.t.Helper()
	must(s.t, os.WriteFile(filepath.Join(s.dir, path), []byte(text), 0o666))
}

// read returns "" for a missing file.
func (s *site) read(path string) string {
	text, _ := os.ReadFile(filepath.Join(s.dir, path))
	return string(text)
}

func (s *site) expect(path, want string) {
	s.t.Helper()
	if got := s.read(path); got != want {
		s.t.Fatalf("%s holds:\n%s\nwant:\n%s", path, got, want)
	}
}
