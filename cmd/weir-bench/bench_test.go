package main

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/cmd/app"
)

// testScale is the scale of testdata/answers.txt. After changing a job or a table, install a peer and run
//
//	go run . answers --scale 0.0005 >testdata/answers.txt
const testScale = "0.0005"

// TestMain lets the test binary stand in for weir, and for the baselines written by hand.
func TestMain(m *testing.M) {
	switch {
	case filepath.Base(os.Args[0]) == "weir":
		os.Exit(app.Main(os.Args))
	case len(os.Args) > 1 && os.Args[1] == "by-hand":
		main()
	}
	m.Run()
}

// benchIn runs weir-bench on tiny data, with no peer unless args give one.
func benchIn(t *testing.T, dir string, args ...string) (stdout string, status int) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	weir := filepath.Join(t.TempDir(), "weir")
	if err := os.Symlink(self, weir); err != nil {
		t.Fatal(err)
	}
	var out, said strings.Builder
	usual := []string{"--weir", weir, "--dir", dir, "--scale", testScale, "--runs=1", "--no-sync", "--duckdb=none", "--polars=none", "--datafusion=none"}
	status = run(append(usual, args...), &out, &said)
	t.Log(said.String())
	return out.String(), status
}

func readAnswers(t *testing.T) map[string]string {
	t.Helper()
	text, err := os.ReadFile("testdata/answers.txt")
	if err != nil {
		t.Fatal(err)
	}
	answers := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, digest, _ := strings.Cut(strings.TrimSpace(line), ": ")
		answers[name] = digest
	}
	return answers
}

// Each job must write what the peers wrote or, where no peer does the job, what its baseline writes without weir.
func TestEveryJobGivesTheRightOutput(t *testing.T) {
	jobs, err := selectJobs(nil)
	if err != nil {
		t.Fatal(err)
	}
	dir, answers := t.TempDir(), readAnswers(t)
	for _, j := range jobs {
		t.Run(j.name, func(t *testing.T) {
			text, status := benchIn(t, dir, "--json", j.name)
			var got report
			if err := json.Unmarshal([]byte(text), &got); err != nil || status != 0 {
				t.Fatalf("status %d, %v: %v", status, err, got.Problems)
			}
			if j.suite == "compile" {
				return // succeeding is all that such a job does
			}
			want := answers[j.name]
			if j.has("baseline.sh") {
				want = got.Jobs[0].of(baselineName).Output
			}
			if output := got.Jobs[0].of(weirName).Output; output != want || strings.HasPrefix(want, "0 lines") {
				t.Errorf("weir wrote %q, and the answer is %q", output, want)
			}
		})
	}
}

func TestAPeerThatDisagreesFailsTheRun(t *testing.T) {
	peer := filepath.Join(t.TempDir(), "wrong peer")
	if err := os.WriteFile(peer, []byte("#!/bin/sh\nif [ -d out ]; then echo wrong >out/result; fi\n"), 0o777); err != nil {
		t.Fatal(err)
	}
	text, status := benchIn(t, t.TempDir(), "start-up", "--duckdb", peer)
	if status != 1 || !strings.Contains(text, "start-up: outputs differ") || strings.Contains(text, "Ratio") {
		t.Errorf("status %d:\n%s", status, text)
	}
}

func TestAFailedJobDoesNotStopTheOthers(t *testing.T) {
	text, status := benchIn(t, t.TempDir(), "--weir", "false", "start-up", "loop")
	if status != 1 || !strings.Contains(text, "start-up: weir failed") || !strings.Contains(text, "loop: weir failed") {
		t.Errorf("status %d:\n%s", status, text)
	}
}

func TestExtraMeasuresAndCleaningUp(t *testing.T) {
	dir := t.TempDir()
	text, status := benchIn(t, dir, "start-up", "--limit", "--speed-up", "--private")
	if status != 0 || !strings.Contains(text, "Synced copy") || !strings.Contains(text, "2 workers over 1") {
		t.Errorf("status %d:\n%s", status, text)
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("more than the data is left: %v", left)
	}
}

func TestThePrintedCommandRunsTheJob(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "it's here")
	line, _ := benchIn(t, dir, "command", "partition")
	if said, err := exec.Command("sh", "-c", line).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", line, err, said)
	}
	f := folder{job: &job{}, path: filepath.Join(dir, "job-partition")}
	if got, err := f.digest(); got != readAnswers(t)["partition"] {
		t.Errorf("it wrote %s, %v", got, err)
	}
}

func TestBadUsageRunsNothing(t *testing.T) {
	for _, args := range []string{"no-such-job", "--scale=0", "--scale=NaN", "--runs=0", "--colour", "command", "--duckdb=false start-up"} {
		if text, status := benchIn(t, t.TempDir(), strings.Fields(args)...); status != 2 || text != "" {
			t.Errorf("%s: status %d, %q", args, status, text)
		}
	}
}

func TestDigestSeesOnlyPromisedOrder(t *testing.T) {
	digest := func(text string, order ...int) string {
		f := folder{job: &job{order: order}, path: t.TempDir()}
		if err := os.Mkdir(f.at("out"), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(f.at("out/result"), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		sum, err := f.digest()
		if err != nil {
			t.Fatal(err)
		}
		return sum
	}
	const lines = "a|1\nb|1\nc|2\n"
	for _, c := range []struct {
		other string
		order []int
		same  bool
	}{
		{"c|2\nb|1\na|1\n", nil, true},
		{"a|1\nb|2\nc|1\n", nil, false},
		{"a|1\nb|1\nc|2\nc|2\n", nil, false},
		{"b|1\na|1\nc|2\n", []int{2}, true},
		{"a|1\nc|2\nb|1\n", []int{2}, false},
	} {
		if same := digest(lines, c.order...) == digest(c.other, c.order...); same != c.same {
			t.Errorf("%q with order %v: same is %v", c.other, c.order, same)
		}
	}
}

func TestRatiosAndBounds(t *testing.T) {
	type seconds = map[string]float64
	var all report
	for _, c := range []struct {
		job    job
		took   seconds
		ratio  float64
		misses int
	}{
		{job{name: "fastest peer"}, seconds{"weir": 1, "duckdb": 9, "polars": 8}, 8, 0},
		{job{name: "under --least"}, seconds{"weir": 2, "duckdb": 1}, 0.5, 1},
		{job{name: "no peer"}, seconds{"weir": 2}, 0, 1},
		{job{name: "half the bytes", baseline: "text", perByte: true, target: 1}, seconds{"weir": 1, "baseline": 3}, 1.5, 0},
		{job{name: "extra time", baseline: "copy", target: 0.77}, seconds{"weir": 5, "without": 3, "baseline": 1}, 0.5, 1},
		{job{name: "too slow", within: 1}, seconds{"weir": 2}, 0, 1},
	} {
		r := &result{Job: c.job.name, InputBytes: 100, BaselineBytes: 200}
		for name, took := range c.took {
			r.Programs = append(r.Programs, &timing{Name: name, Seconds: took})
		}
		r.compare(&c.job)
		if misses := r.misses(&c.job, options{least: 2, targets: true}); r.Ratio != c.ratio || len(misses) != c.misses {
			t.Errorf("%s: ratio %v, misses %q", c.job.name, r.Ratio, misses)
		}
		all.Jobs = append(all.Jobs, r)
	}
	all.conclude(3)
	if want := []string{"the geometric mean is 2.00, under 3.00"}; !slices.Equal(all.Problems, want) {
		t.Errorf("got %q", all.Problems)
	}
}

func TestMedian(t *testing.T) {
	if odd, even := median([]float64{9, 1, 2}), median([]float64{4, 1, 2, 9}); odd != 2 || even != 3 {
		t.Errorf("got %v and %v", odd, even)
	}
}

func TestListNamesASuitesJobs(t *testing.T) {
	var text strings.Builder
	if status := run([]string{"list", "recovery", "--dir", t.TempDir()}, &text, io.Discard); status != 0 || !strings.Contains(text.String(), "checkpoint") || strings.Contains(text.String(), "core") {
		t.Errorf("status %d:\n%s", status, &text)
	}
}
