package ui_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// post calls the server as its page does, after change has had its way with the request.
func (s *site) post(name string, body object, change func(*http.Request)) (*http.Response, string) {
	s.t.Helper()
	text, _ := json.Marshal(body)
	request, err := http.NewRequest("POST", s.origin+"/api/"+name, bytes.NewReader(text))
	must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Origin", s.origin)
	change(request)
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(s.t, err)
	return response, string(answer)
}

// ask checks an answer's status, and that it holds some texts.
func (s *site) ask(name string, body object, status int, wants ...string) string {
	s.t.Helper()
	response, answer := s.post(name, body, func(*http.Request) {})
	if response.StatusCode != status {
		s.t.Errorf("%s %v: status %d, want %d: %s", name, body, response.StatusCode, status, answer)
	}
	for _, want := range wants {
		if !strings.Contains(answer, want) {
			s.t.Errorf("%s %v: no %s in %s", name, body, want, answer)
		}
	}
	return answer
}

func (s *site) runToEnd(path string) string {
	s.ask("run", object{"path": path}, 200)
	for ; ; time.Sleep(20 * time.Millisecond) {
		if answer := s.ask("job", object{"path": path}, 200); !strings.HasPrefix(answer, `{"state":"running"`) {
			return answer
		}
	}
}

func TestOnlyItsOwnPageIsAnswered(t *testing.T) {
	s := startSite(t)
	if !strings.HasPrefix(s.origin, "http://127.0.0.1:") || len(s.token) < 26 {
		t.Errorf("the address is %s", s.url)
	}
	for name, c := range map[string]struct {
		status int
		change func(*http.Request)
	}{
		"its page":      {200, func(*http.Request) {}},
		"no token":      {401, func(r *http.Request) { r.Header.Del("Authorization") }},
		"a short token": {401, func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+s.token[1:]) }},
		"another site":  {403, func(r *http.Request) { r.Header.Set("Origin", "http://other.example") }},
		"another port":  {403, func(r *http.Request) { r.Header.Set("Origin", "http://127.0.0.1:1") }},
		"a local file":  {403, func(r *http.Request) { r.Header.Set("Origin", "null") }},
		"another name":  {403, func(r *http.Request) { r.Host = "other.example"; r.Header.Del("Origin") }},
	} {
		response, answer := s.post("files", nil, c.change)
		if response.StatusCode != c.status || strings.Contains(answer, "example.graph") != (c.status == 200) {
			t.Errorf("%s: status %d: %s", name, response.StatusCode, answer)
		}
		if h := response.Header; !strings.HasPrefix(h.Get("Content-Security-Policy"), "default-src 'none'") || h.Get("Referrer-Policy") != "no-referrer" {
			t.Errorf("%s: the headers are %v", name, h)
		}
	}
}

func TestSecretsAndOutsideFilesAreNotShown(t *testing.T) {
	const secret = "hunter2"
	s := startSite(t)
	s.write("../outside.dml", secret+" x;\n")
	s.write("prod.dbc", secret+" x;\n")
	s.write(".env", secret+" x;\n")
	s.write("sandbox.overrides", "PASSWORD = "+secret+"\n")
	for link, target := range map[string]string{"dml/out.dml": "../../outside.dml", "dml/db.dml": "../prod.dbc", "up": ".."} {
		must(t, os.Symlink(target, filepath.Join(s.dir, link)))
	}
	var answers []string
	for _, path := range []string{"../outside.dml", filepath.Join(s.dir, "../outside.dml"), "dml/out.dml", "up/outside.dml", "dml/db.dml", "prod.dbc", "sandbox.overrides", ".env"} {
		for _, name := range []string{"read", "save", "bytes", "check", "graph", "run"} {
			answers = append(answers, s.ask(name, object{"path": path}, 403))
		}
		s.write("mp/peek.graph", fmt.Sprintf(`input_file a { url: "data/serial/shops.dat"; format: %q; } trash b {} a -> b;`, filepath.Join("..", path)))
		answers = append(answers,
			s.ask("records", object{"path": path, "format": "dml/shop.dml"}, 403),
			s.ask("records", object{"path": "data/serial/shops.dat", "format": path}, 403),
			s.ask("graph", object{"path": "mp/peek.graph"}, 200, `"message"`), s.runToEnd("mp/peek.graph"))
	}
	s.write("mp/peek.graph", `input_file a { url: "$PASSWORD"; format: "../dml/shop.dml"; } sort b { key: {shop_id}; } trash c {} a -> b -> c;`)
	answers = append(answers, s.runToEnd("mp/peek.graph"), s.ask("history", nil, 200, "•••"),
		s.ask("records", object{"path": "*.db?", "format": "dml/shop.dml"}, 403))
	var runs []struct{ ID string }
	must(t, json.Unmarshal([]byte(s.ask("history", nil, 200)), &runs))
	answers = append(answers, s.ask("log", object{"run": runs[0].ID}, 200, "•••"))
	s.write("mp/peek.graph", `input_file a { url: "x"; format: "../dml/shop.dml"; } sort b { key: {$PASSWORD}; } trash c {} a -> b -> c;`)
	for _, answer := range append(answers, s.ask("graph", object{"path": "mp/peek.graph"}, 200, "•••")) {
		if strings.Contains(answer, secret) {
			t.Errorf("the secret is in %s", answer)
		}
	}
	listing := s.ask("files", nil, 200, "dml/shop.dml")
	for _, name := range []string{"out.dml", "db.dml", "outside", ".dbc", "overrides", ".env"} {
		if strings.Contains(listing, name) {
			t.Errorf("%s is listed", name)
		}
	}
	s.expect("../outside.dml", secret+" x;\n")
}

func TestSaveKeepsTheFilesForm(t *testing.T) {
	s := startSite(t)
	const path = "dml/dos.dml"
	s.write(path, "\ufeffrecord\r\nend\r\n")
	must(t, os.Chmod(filepath.Join(s.dir, path), 0o640))
	var file struct{ Text, Version string }
	must(t, json.Unmarshal([]byte(s.ask("read", object{"path": path}, 200, `"record\nend\n"`)), &file))
	s.ask("save", object{"path": path, "version": file.Version, "text": "// new\n" + file.Text}, 200)
	s.ask("save", object{"path": path, "version": file.Version, "text": "late"}, 409, "has changed")
	s.expect(path, "\ufeff// new\r\nrecord\r\nend\r\n")
	if info, err := os.Stat(filepath.Join(s.dir, path)); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("the file is now %v, %v", info, err)
	}
	if left, _ := filepath.Glob(filepath.Join(s.dir, "dml/.*weir*")); left != nil {
		t.Errorf("saving left %v", left)
	}
	s.ask("save", object{"path": "data/serial/shops.dat"}, 422, "not a file of code")
}

func TestRecordsComeInPages(t *testing.T) {
	s := startSite(t)
	var text strings.Builder
	for i := 1; i <= 450; i++ {
		fmt.Fprintf(&text, "%d|north|1.00|memo %d.\n", i, i)
	}
	s.write("many.dat", text.String())
	page := func(start int) object { return object{"path": "many.dat", "format": "dml/payment.dml", "start": start} }
	if answer := s.ask("records", page(200), 200, "memo 201.", "memo 400.", `"more":true`); strings.Count(answer, "memo ") != 200 {
		t.Errorf("the second page is %s", answer)
	}
	s.ask("records", page(400), 200, "memo 401.", "memo 450.", `"more":false`)
	s.ask("records", object{"path": "many.dat", "format": "dml/order.dml"}, 422, "fits none")
	must(t, syscall.Mkfifo(filepath.Join(s.dir, "pipe"), 0o600))
	s.ask("records", object{"path": "pipe", "format": "dml/payment.dml"}, 422, "not a regular file")
	s.ask("bytes", object{"path": "pipe"}, 422, "not a regular file")
}

func TestUnfinishedGraphsAreDrawn(t *testing.T) {
	s := startSite(t)
	s.write("mp/needs.graph", `param DAY; input_file a { url: "$DAY.dat"; format: "../dml/shop.dml"; } trash b {} a -> b;`)
	s.write("mp/cycle.graph", `replicate a {} replicate b {} a -> b -> a;`)
	s.write("pset/needs.pset", "prototype ../mp/needs.graph\n")
	for _, path := range []string{"mp/needs.graph", "pset/needs.pset"} {
		s.ask("graph", object{"path": path}, 200, "data-box", "DAY needs a value", `"missing":true`)
		s.ask("graph", object{"path": path, "params": object{"DAY": "1"}}, 200, "data-box", `"faults":[]`)
	}
	s.ask("graph", object{"path": "mp/cycle.graph"}, 200, "data-box", `"message"`)
	s.ask("graph", object{"path": "pset/bulk.pset"}, 200, "data-box", `"inherited":true`)
	s.ask("check", object{"path": "xfr/total.xfr", "drafts": object{"xfr/total.xfr": "\nout :: f(in = "}}, 200, `"file":"xfr/total.xfr","line":2`)
	s.ask("graph", object{"path": "mp/cycle.graph", "drafts": object{"mp/cycle.graph": `input_table a { db: "sqlite:half"; table: t; } trash b {} a -> b;`}},
		200, "data-box", "this database is unsaved")
	s.ask("run", object{"path": "mp/needs.graph", "params": object{"--report": "x"}}, 422, "not the name of a parameter")
	if answer := s.runToEnd("mp/needs.graph"); !strings.Contains(answer, `"state":"refused"`) || !strings.Contains(answer, "DAY needs a value") {
		t.Errorf("the job is %s", answer)
	}
}
