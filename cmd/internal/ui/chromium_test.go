package ui_test

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

var shots = flag.String("shots", "", "save a screenshot of each view, light and dark, in this folder")

// browser drives headless Chromium over its DevTools pipe, where each message is JSON that ends in a zero byte.
type browser struct {
	t        *testing.T
	requests *os.File
	replies  *os.File
	reader   *bufio.Reader
	session  string
	last     int
}

const patience = time.Minute

func startBrowser(t *testing.T) *browser {
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed")
	}
	// Chromium's helpers may still write here as it ends, which would fail the removal of a TempDir.
	profile, err := os.MkdirTemp("", "weir-chromium-")
	must(t, err)
	args := []string{"--headless", "--remote-debugging-pipe", "--user-data-dir=" + profile, "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	theirRequests, requests, err := os.Pipe()
	must(t, err)
	replies, theirReplies, err := os.Pipe()
	must(t, err)
	cmd := exec.Command(program, args...)
	cmd.ExtraFiles = []*os.File{theirRequests, theirReplies}
	must(t, errors.Join(cmd.Start(), theirRequests.Close(), theirReplies.Close()))
	t.Cleanup(func() {
		requests.Close() // it ends with its pipe
		stuck := time.AfterFunc(10*time.Second, func() { cmd.Process.Kill() })
		cmd.Wait()
		stuck.Stop()
		replies.Close()
		os.RemoveAll(profile)
	})
	b := &browser{t: t, requests: requests, replies: replies, reader: bufio.NewReader(replies)}
	target := b.send("Target.createTarget", object{"url": "about:blank"})["targetId"]
	b.session = b.send("Target.attachToTarget", object{"targetId": target, "flatten": true})["sessionId"].(string)
	b.send("Runtime.enable", nil)
	b.send("Log.enable", nil)
	b.send("Emulation.setDeviceMetricsOverride", object{"width": 1500, "height": 880, "deviceScaleFactor": 1, "mobile": false})
	return b
}

// send makes a request and waits for its reply. An exception or a breach of the page's policy on the way fails the test.
func (b *browser) send(method string, params object) object {
	b.t.Helper()
	b.last++
	request := object{"id": b.last, "method": method, "params": params}
	if params == nil {
		delete(request, "params")
	}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	text, _ := json.Marshal(request)
	_, err := b.requests.Write(append(text, 0))
	must(b.t, errors.Join(err, b.replies.SetReadDeadline(time.Now().Add(patience))))
	for {
		text, err := b.reader.ReadBytes(0)
		must(b.t, err)
		var reply struct {
			ID            int
			Method        string
			Result, Error object
			Params        struct{ Entry struct{ Source string } }
		}
		must(b.t, json.Unmarshal(text[:len(text)-1], &reply))
		switch {
		case reply.Method == "Runtime.exceptionThrown", reply.Params.Entry.Source == "security":
			b.t.Errorf("the page reports: %s", text)
		case reply.ID == b.last && reply.Error != nil:
			b.t.Fatalf("%s: %v", method, reply.Error)
		case reply.ID == b.last:
			return reply.Result
		}
	}
}

func (b *browser) eval(script string) any {
	b.t.Helper()
	reply := b.send("Runtime.evaluate", object{"expression": script, "returnByValue": true, "awaitPromise": true})
	if failure := reply["exceptionDetails"]; failure != nil {
		b.t.Fatalf("%s: %v", script, failure)
	}
	return reply["result"].(object)["value"]
}

// finding is the script for the first visible element that fits a selector and holds a text.
func finding(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find((e) => e.checkVisibility() && e.textContent.includes(%q))", selector, text)
}

// await returns a script's value, once it has one.
func (b *browser) await(script string) any {
	b.t.Helper()
	for start := time.Now(); time.Since(start) < patience; time.Sleep(25 * time.Millisecond) {
		if value := b.eval(script); value != nil && value != false {
			return value
		}
	}
	b.shoot("failure")
	b.t.Fatalf("never true: %s\nthe page says:\n%s", script, b.eval("document.body.innerText"))
	return nil
}

func (b *browser) see(selector, text string) {
	b.t.Helper()
	b.await("!!" + finding(selector, text))
}

// click presses the mouse on an element, or on a flow's line, once it is still and nothing covers it.
func (b *browser) click(selector, text string) {
	b.t.Helper()
	at := b.await(`(async () => {
		const e = ` + finding(selector, text) + `;
		if (!e) return;
		if (e instanceof HTMLElement) e.scrollIntoView({block: "nearest"});
		const r = e.getBoundingClientRect(), line = e.querySelector(".line");
		for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
		if (JSON.stringify(r) !== JSON.stringify(e.getBoundingClientRect())) return;
		const {x, y} = line?.getPointAtLength(25).matrixTransform(line.getScreenCTM()) ?? {x: r.x + r.width / 2, y: r.y + r.height / 2};
		return e.contains(document.elementFromPoint(x, y)) && {x, y};
	})()`).(object)
	for _, event := range []string{"mousePressed", "mouseReleased"} {
		b.send("Input.dispatchMouseEvent", object{"type": event, "x": at["x"], "y": at["y"], "button": "left", "clickCount": 1})
	}
}

// retype replaces a piece of a field's text, or with "" all of it.
func (b *browser) retype(selector, old, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`(() => {
		const e = document.querySelector(%q), old = %q || e?.value, at = e?.value.indexOf(old);
		e?.focus();
		e?.setSelectionRange(at, at + old.length);
		return at >= 0;
	})()`, selector, old))
	b.send("Input.insertText", object{"text": text})
}

func (b *browser) shoot(name string) {
	if *shots == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		b.send("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
		image, err := base64.StdEncoding.DecodeString(b.send("Page.captureScreenshot", nil)["data"].(string))
		must(b.t, errors.Join(err, os.WriteFile(filepath.Join(*shots, name+"-"+scheme+".png"), image, 0o666)))
	}
}
