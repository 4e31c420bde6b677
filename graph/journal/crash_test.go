package journal_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/weir/weir/components"
	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
	"github.com/weir/weir/mfs/vfs/vfstest"
)

type write struct {
	url  string
	mode mfs.Mode
	text string
}

// phases has a checkpoint after each entry. Every kind of change meets every other on some file.
var phases = [][]write{
	{{"out/report", mfs.Replace, "report 1\n"}, {"history", mfs.Append, "day 1\n"}, {"mfs/sales", mfs.Replace, "sales 1\n"}},
	{{"out/report", mfs.Append, "report 2\n"}, {"history", mfs.Append, "day 2\n"}, {"history", mfs.Append, "day 2b\n"}, {"out/new", mfs.Create, "new\n"}},
	{{"out/report", mfs.Replace, "report 3\n"}, {"mfs/sales", mfs.Append, "sales 3\n"}, {"history", mfs.Append, "day 3\n"}},
}

// site is a folder with yesterday's outputs, on a disk that can fail.
type site struct {
	*vfstest.Disk
	t    *testing.T
	root string
}

func newSite(t *testing.T) site {
	root := vfstest.Enter(t)
	check(t, mfs.MakeSystem(vfs.OS, "mfs", []string{"p0", "p1"}))
	vfstest.Tree{
		"out/report": "old report\n", "history": "day 0\n",
		"mfs/sales": string(mfs.Control([]int64{2, 3})), "p0/sales": "a\n", "p1/sales": "bb\n",
	}.Write(t, root)
	return site{vfstest.New(t, root), t, root}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func (s site) open(name string) (*journal.Journal, error) {
	return journal.Open(func() []*components.Settings { return nil }, s, name, "work")
}

func (s site) stage(j *journal.Journal, writes ...write) error {
	for _, w := range writes {
		loc, err := mfs.Resolve(s, w.url)
		if err != nil {
			return err
		}
		files, err := j.Create(loc, w.mode)
		if err != nil {
			return err
		}
		for _, f := range files {
			if _, err := io.WriteString(f, w.text); err != nil {
				return err
			}
			if err := errors.Join(f.Sync(), f.Close()); err != nil {
				return err
			}
		}
	}
	return nil
}

// runTo runs or resumes the job, and stops when so many phases are committed.
func (s site) runTo(stop int) error {
	j, err := s.open("job.rec")
	if err != nil {
		return err
	}
	note, _ := j.Checkpoint()
	done, _ := strconv.Atoi(string(note))
	for ; done < stop && err == nil; done++ {
		if err = s.stage(j, phases[done]...); err == nil {
			err = j.Commit([]byte(strconv.Itoa(done+1)), done+1 == len(phases))
		}
	}
	if err == nil && stop == len(phases) {
		return j.Finish()
	}
	return errors.Join(err, j.Close())
}

func (s site) run() error { return s.runTo(len(phases)) }

func (s site) undo() error {
	j, err := journal.Reopen(s, "job.rec", "work")
	if err == nil {
		_, err = j.Undo(false)
	}
	return err
}

func (s site) tree() vfstest.Tree { return vfstest.ReadTree(s.t, s.root) }

// outputs leaves out what a stopped job keeps.
func (s site) outputs() vfstest.Tree {
	tree := vfstest.ReadTree(s.t, s.root, "work")
	for name := range tree {
		if _, hidden := vfs.HiddenRole(name); hidden || strings.HasSuffix(name, ".rec") {
			delete(tree, name)
		}
	}
	return tree
}

func (s site) want(got, want vfstest.Tree) {
	s.t.Helper()
	if diff := got.Diff(want); diff != "" {
		s.t.Fatal(diff)
	}
}

func (s site) stopped() bool {
	_, err := os.Stat("job.rec")
	return err == nil
}

// checkpoints returns the outputs before the job and after each phase.
func checkpoints(t *testing.T) []vfstest.Tree {
	s := newSite(t)
	trees := []vfstest.Tree{s.tree()}
	for i := range phases {
		check(t, s.runTo(i+1))
		trees = append(trees, s.outputs())
	}
	s.want(s.tree(), trees[len(phases)])
	return trees
}

func (s site) wantCheckpoint(trees []vfstest.Tree) {
	s.t.Helper()
	for _, tree := range trees {
		if s.outputs().Diff(tree) == "" {
			return
		}
	}
	s.t.Fatalf("the outputs are those of no checkpoint: %q", s.outputs())
}

func atEveryOperation(t *testing.T, try func(s site, n int, loss vfstest.Loss) (reached bool)) {
	vfstest.AtEveryOperation(t, func(t *testing.T, n int, loss vfstest.Loss) bool { return try(newSite(t), n, loss) })
}

func TestCrashThenRerun(t *testing.T) {
	trees := checkpoints(t)
	final := trees[len(phases)]
	if want := "day 0\nday 1\nday 2\nday 2b\nday 3\n"; final["history"] != want || final["p1/sales"] != "sales 1\nsales 3\n" {
		t.Fatalf("the undisturbed run gave %q", final)
	}
	atEveryOperation(t, func(s site, n int, loss vfstest.Loss) bool {
		if n%2 == 0 {
			s.ForbidLinks()
		}
		s.CrashAt(n)
		err := s.run()
		crashed := s.Crashed()
		s.Restart(loss)
		// Each rerun gets a little further before it too crashes.
		for step := 1 + n%7; err != nil && s.tree().Diff(final) != ""; step = 3*step + n%5 {
			s.CrashAt(step)
			if err = s.run(); err != nil && !s.Crashed() {
				s.t.Fatal(err)
			}
			s.Restart(loss)
		}
		s.want(s.tree(), final)
		return crashed
	})
}

func TestCrashThenRead(t *testing.T) {
	trees := checkpoints(t)
	atEveryOperation(t, func(s site, n int, loss vfstest.Loss) bool {
		s.CrashAt(n)
		_ = s.run()
		crashed := s.Crashed()
		s.Restart(loss)
		_, err := journal.Expand(s, []string{"mfs/sales", "history"})
		check(s.t, err)
		got := s.outputs()
		for _, names := range [][]string{{"history"}, {"out/report"}, {"mfs/sales", "p0/sales", "p1/sales"}} {
			whole := false
			for _, tree := range trees {
				same := true
				for _, name := range names {
					same = same && got[name] == tree[name]
				}
				whole = whole || same
			}
			if !whole {
				s.t.Fatalf("%s is neither old nor new: %q", names[0], got)
			}
		}
		return crashed
	})
}

func TestCrashInUndo(t *testing.T) {
	before := checkpoints(t)[0]
	atEveryOperation(t, func(s site, n int, loss vfstest.Loss) bool {
		check(s.t, s.runTo(2))
		s.CrashAt(n)
		_ = s.undo()
		crashed := s.Crashed()
		s.Restart(loss)
		if s.stopped() {
			check(s.t, s.undo())
		}
		s.want(s.tree(), before)
		return crashed
	})
}

func TestOneFailedOperation(t *testing.T) {
	trees := checkpoints(t)
	for n, reached := 1, true; reached && !t.Failed(); n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			s := newSite(t)
			s.FailAt(n, syscall.EIO)
			err := s.run()
			operations, _ := s.Counts()
			reached = operations >= n
			s.Restart(vfstest.LoseNothing)
			if err != nil && !strings.Contains(err.Error(), "a commit is unfinished") {
				s.wantCheckpoint(trees)
			}
			if err != nil && (s.stopped() || s.outputs().Diff(trees[len(phases)]) != "") {
				check(t, s.run())
			}
			s.want(s.outputs(), trees[len(phases)])
		})
	}
}

func TestFullDisk(t *testing.T) {
	trees := checkpoints(t)
	for room, full := int64(0), true; full && !t.Failed(); room += 211 {
		t.Run(fmt.Sprint(room), func(t *testing.T) {
			s := newSite(t)
			s.FillAfter(room)
			err := s.run()
			s.Restart(vfstest.LoseNothing)
			if full = err != nil; full {
				wantError(t, err, "no space left")
				if !strings.Contains(err.Error(), "a commit is unfinished") {
					s.wantCheckpoint(trees[:len(phases)])
				}
				check(t, s.run())
			}
			s.want(s.tree(), trees[len(phases)])
		})
	}
}
