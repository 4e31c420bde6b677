package journal_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs/vfstest"
)

// commit runs a job of one phase.
func (s site) commit(name string, writes ...write) error {
	j, err := s.open(name)
	if err != nil {
		return err
	}
	if err = s.stage(j, writes...); err == nil {
		err = j.Commit(nil, true)
	}
	if err != nil {
		return errors.Join(err, j.Close())
	}
	return j.Finish()
}

func appendTo(t *testing.T, path, text string) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	check(t, err)
	_, err = f.WriteString(text)
	check(t, errors.Join(err, f.Close()))
}

func TestASmallJobSyncsFiveTimes(t *testing.T) {
	s := newSite(t)
	check(t, s.commit("job.rec", write{"history", mfs.Replace, "new\n"}))
	if _, syncs := s.Counts(); syncs != 5 {
		t.Errorf("it synced %d times", syncs)
	}
}

func TestReplaceKeepsPermissionsAndWritesThroughLinks(t *testing.T) {
	s := newSite(t)
	check(t, errors.Join(os.Chmod("out/report", 0o660), os.Symlink("out/report", "link"), os.Symlink("out/later", "dangling")))
	check(t, s.commit("job.rec", write{"link", mfs.Replace, "new\n"}, write{"dangling", mfs.Replace, "first\n"}))
	info, err := os.Stat("out/report")
	check(t, err)
	if tree := s.tree(); info.Mode() != 0o660 || tree["out/report"] != "new\n" || tree["out/later"] != "first\n" || tree["link"] != "" {
		t.Errorf("got mode %v and %q", info.Mode(), tree)
	}
}

func TestAPipeIsWrittenAndNotReplaced(t *testing.T) {
	s := newSite(t)
	check(t, syscall.Mkfifo("pipe", 0o600))
	r, err := os.OpenFile("pipe", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(t, err)
	defer r.Close()
	check(t, s.commit("job.rec", write{"pipe", mfs.Replace, "through\n"}))
	if got, _ := io.ReadAll(r); string(got) != "through\n" {
		t.Errorf("the pipe gave %q", got)
	}
}

func TestOutputsThatCannotBeWritten(t *testing.T) {
	s := newSite(t)
	check(t, errors.Join(os.Chmod("out/report", 0o444), os.Truncate("p1/sales", 1), os.Mkdir("locked", 0o777)))
	s.Refuse(s.root + "/locked")
	before := s.tree()
	for want, w := range map[string]write{
		"already exists":             {"history", mfs.Create, ""},
		"read-only":                  {"out/report", mfs.Replace, ""},
		"is a folder":                {"out", mfs.Replace, ""},
		"no such folder":             {"nowhere/x", mfs.Replace, ""},
		"partition 1 does not match": {"mfs/sales", mfs.Append, ""},
		"locked: permission denied":  {"locked/x", mfs.Replace, ""},
	} {
		wantError(t, s.commit("job.rec", write{"fine", mfs.Replace, "x"}, w), want)
		s.want(s.tree(), before)
	}
}

func TestALaterPhaseSeesWhatIsStaged(t *testing.T) {
	s := newSite(t)
	j, err := s.open("job.rec")
	check(t, err)
	sees := func(url, want string) {
		t.Helper()
		found, err := j.Expand([]string{url})
		check(t, err)
		got := ""
		for _, loc := range found {
			for _, partition := range loc.Partitions {
				paths, err := j.Current(partition)
				check(t, err)
				for _, path := range paths {
					text, _ := os.ReadFile(path)
					got += string(text)
				}
			}
		}
		if got != want {
			t.Errorf("%s reads %q, want %q", url, got, want)
		}
	}
	check(t, s.stage(j, phases[0]...))
	sees("out/*", "old report\n")
	j.EndPhase()
	check(t, s.stage(j, phases[1]...))
	sees("history", "day 0\nday 1\n")
	sees("mfs/sales", "sales 1\nsales 1\n")
	j.EndPhase()
	sees("out/*", "new\nreport 1\nreport 2\n")
	check(t, s.stage(j, phases[2]...))
	check(t, errors.Join(j.Commit(nil, true), j.Finish()))
	s.want(s.tree(), checkpoints(t)[len(phases)])
}

func TestLocks(t *testing.T) {
	s := newSite(t)
	j, err := s.open("job.rec")
	check(t, err)
	check(t, s.stage(j, write{"history", mfs.Append, "first\n"}))
	wantError(t, s.commit("job.rec"), fmt.Sprint("already running, as process ", os.Getpid()))
	wantError(t, s.commit("other.rec", write{"./history", mfs.Append, "second\n"}), "another job that is already running: "+j.Path())
	check(t, errors.Join(j.Commit(nil, true), j.Finish()))
	check(t, s.commit("other.rec", write{"history", mfs.Append, "second\n"}))
	if got := s.tree()["history"]; got != "day 0\nfirst\nsecond\n" {
		t.Errorf("got %q", got)
	}
}

func TestAnotherJobAppendsAfterACrash(t *testing.T) {
	atEveryOperation(t, func(s site, n int, loss vfstest.Loss) bool {
		s.CrashAt(n)
		_ = s.runTo(1)
		crashed := s.Crashed()
		s.Restart(loss)
		check(s.t, s.commit("other.rec", write{"history", mfs.Append, "other\n"}))
		check(s.t, s.runTo(1))
		if got := s.tree()["history"]; got != "day 0\nday 1\nother\n" && got != "day 0\nother\nday 1\n" {
			s.t.Errorf("got %q", got)
		}
		return crashed
	})
}

func TestUndoKeepsWhatOthersHaveWritten(t *testing.T) {
	s := newSite(t)
	want := s.tree()
	check(t, s.runTo(1))
	appendTo(t, "history", "someone else\n")
	check(t, s.runTo(2))
	stopped := s.outputs()
	wantError(t, s.undo(), "history: it has changed since the job wrote it")
	s.want(s.outputs(), stopped)

	j, err := journal.Reopen(s, "job.rec", "work")
	check(t, err)
	if spared, err := j.Undo(true); err != nil || len(spared) != 1 {
		t.Fatal(spared, err)
	}
	want["history"] = stopped["history"]
	s.want(s.tree(), want)
}

func TestDamageIsRefusedAndTheCopyMendsIt(t *testing.T) {
	final := checkpoints(t)[len(phases)]
	s := newSite(t)
	check(t, s.runTo(2))
	whole, stopped := []byte(s.tree()["job.rec"]), s.outputs()
	var err error
	for at := 0; at < len(whole); at += 37 {
		flipped, zeroed := slices.Clone(whole), slices.Clone(whole)
		flipped[at], zeroed[at] = whole[at]^1, 0
		for _, damaged := range [][]byte{flipped, zeroed, whole[:at]} {
			check(t, os.WriteFile("job.rec", damaged, 0))
			if err = s.run(); !errors.Is(err, journal.ErrDamaged) {
				t.Fatalf("damage at byte %d gave %v", at, err)
			}
		}
	}
	s.want(s.outputs(), stopped)
	remedy := regexp.MustCompile(`cp (\S+) (\S+)`).FindStringSubmatch(err.Error())
	saved, err := os.ReadFile(remedy[1])
	check(t, errors.Join(err, os.WriteFile(remedy[2], saved, 0), s.run()))
	s.want(s.tree(), final)
}

func TestRemovingTheRecoveryFileStartsAfresh(t *testing.T) {
	s := newSite(t)
	check(t, s.runTo(2))
	want := s.outputs()
	check(t, errors.Join(os.Remove("job.rec"), s.commit("job.rec")))
	s.want(s.tree(), want)
}

func TestAStagedFileThatIsLostUndoesItsCommit(t *testing.T) {
	trees := checkpoints(t)
	atEveryOperation(t, func(s site, n int, loss vfstest.Loss) bool {
		s.CrashAt(n)
		_ = s.runTo(1)
		crashed := s.Crashed()
		s.Restart(loss)
		for name := range s.tree() {
			if strings.HasPrefix(name, "p1/.") && strings.HasSuffix(name, "-0") {
				check(s.t, os.Remove(name))
			}
		}
		if err := s.run(); err != nil {
			wantError(s.t, err, "p1/sales is lost")
			s.want(s.tree(), trees[0])
			check(s.t, s.run())
		}
		s.want(s.tree(), trees[len(phases)])
		return crashed
	})
}

func TestDataThatIsNamedLikeTheRecoveryFileIsSafe(t *testing.T) {
	s := newSite(t)
	before := s.tree()
	wantError(t, s.commit("job.rec", write{"job.rec", mfs.Replace, "data"}), "the job's own recovery file")
	for _, before["job.rec"] = range []string{"1|text\n", "\x00\x06\x00\x00AB"} {
		before.Write(t, s.root)
		wantError(t, s.run(), "AB_JOB")
		s.want(s.tree(), before)
	}
}
