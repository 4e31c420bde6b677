package remote_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/components/catalog"
	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs/vfs"
	"github.com/weir/weir/mfs/vfs/vfstest"
)

// run runs a graph in which @ stands for the server's folder, and ROW for a format.
func (s *server) run(fsys vfs.FS, graph string) error {
	graph = strings.NewReplacer("@", s.url, "ROW", "format: `record decimal(\"|\") id; string(\"\\n\") note; end`;").Replace(graph)
	_, err := run.Job(context.Background(), run.Options{Path: "job.graph", Text: graph, Catalog: catalog.All(), FS: fsys, Workers: 2, Memory: 64 << 20, Messages: io.Discard})
	return err
}

func (s *server) copy(from, to, mode string) error {
	return s.run(vfs.OS, fmt.Sprintf(`input_file from { url: %s; ROW } output_file to { url: "%s"; mode: %s; } from -> to;`, from, to, mode))
}

func expectLocal(t *testing.T, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(name); string(got) != want {
		t.Fatalf("%s holds %.60q, %v; want %.60q", name, got, err, want)
	}
}

func TestEveryKindOfFile(t *testing.T) {
	var rows strings.Builder
	for id := range 50_000 {
		fmt.Fprintf(&rows, "%d|sale\n", id)
	}
	onBoth(t, func(t *testing.T, s *server) {
		vfstest.Tree{"in.dat": rows.String()}.Write(t, vfstest.Enter(t))
		for _, name := range []string{"a.dat", "a.dat.gz", "a.dat.zst", "b.parquet", "c.ds"} {
			check(t, s.copy(`"in.dat"`, "@/"+name, "create"))
			check(t, s.run(vfs.OS, `input_file from { url: "@/`+name+`"; ROW } output_file to { url: "out.dat"; ROW } from -> to;`))
			expectLocal(t, "out.dat", rows.String())
		}
		check(t, s.copy(`["@/a.dat.*", "in.dat"]`, "out.dat", "replace"))
		expectLocal(t, "out.dat", strings.Repeat(rows.String(), 3))
		s.expectTidy(t)
	})
}

func TestModes(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		vfstest.Tree{"in.dat": "2|new\n"}.Write(t, vfstest.Enter(t))
		s.put(t, "a.dat", "1|old")
		expectError(t, s.copy(`"in.dat"`, "@/a.dat", "create"), "a.dat: it already exists")
		if err := s.copy(`"in.dat"`, "@/a.dat", "append"); strings.HasPrefix(s.url, "sftp") {
			expectError(t, err, "cannot be made exact over SFTP")
			s.expect(t, "a.dat", "1|old")
		} else {
			check(t, err)
			s.expect(t, "a.dat", "1|old\n2|new\n")
			check(t, s.copy(`"in.dat"`, "@/b.dat", "append"))
			s.expect(t, "b.dat", "2|new\n")
		}
		check(t, s.copy(`"in.dat"`, "@/a.dat", "replace"))
		s.expect(t, "a.dat", "2|new\n")
	})
}

func TestALaterPhaseSeesAFileThatAFailureThenTakesBack(t *testing.T) {
	const graph = `
		input_file day { url: "day.dat"; ROW } output_file a { url: "@/a.dat"; } output_file b { url: "@/b.dat"; } day -> a; day -> b;
		phase;
		input_file both { url: ["@/*.dat", "late.dat"]; ROW } output_file all { url: "all.dat"; } both -> all;`
	onBoth(t, func(t *testing.T, s *server) {
		root := vfstest.Enter(t)
		vfstest.Tree{"day.dat": "2|newer\n", "late.dat": "oops\n"}.Write(t, root)
		s.put(t, "a.dat", "1|old\n")
		expectError(t, s.run(vfs.OS, graph), "late.dat")
		s.expect(t, "a.dat", "1|old\n")
		s.expect(t, "b.dat", missing)
		s.expectTidy(t)

		vfstest.Tree{"late.dat": ""}.Write(t, root)
		check(t, s.run(vfs.OS, graph))
		expectLocal(t, "all.dat", "2|newer\n2|newer\n")
	})
}

func TestAFailureAfterTheUploadsRemovesThem(t *testing.T) {
	const graph = `
		input_file day { url: "day.dat"; ROW } output_file a { url: "@/a.dat"; } output_file b { url: "b.dat"; mode: create; } day -> a; day -> b;
		phase;
		run_program rival { command: [touch, "b.dat"]; }`
	onBoth(t, func(t *testing.T, s *server) {
		vfstest.Tree{"day.dat": "2|newer\n"}.Write(t, vfstest.Enter(t))
		s.put(t, "a.dat", "1|old\n")
		expectError(t, s.run(vfs.OS, graph), "b.dat already exists")
		s.expect(t, "a.dat", "1|old\n")
		s.expectTidy(t)
		if _, err := os.Stat("job.rec"); err == nil {
			t.Error("the recovery file is left")
		}
	})
}

// delivery would fail or add records if its first phase were committed twice. It reads a file that it replaces.
const delivery = `
	input_file day { url: "@/day.dat"; ROW }
	output_file fresh { url: "@/fresh.dat"; mode: create; }
	output_file log { url: "log.dat"; mode: append; }
	reformat next { transform: ` + "`out :: next(in) = begin out.id :: in.id + 100; out.note :: in.note; end;`" + `; ROW }
	output_file renewed { url: "@/day.dat"; }
	day -> fresh; day -> log; day -> next -> renewed;
	checkpoint;
	input_file again { url: "@/day.dat"; ROW } output_file last { url: "@/last.dat"; } again -> last;`

func (s *server) setUpDelivery(t *testing.T, root string) {
	vfstest.Tree{"log.dat": ""}.Write(t, root)
	s.put(t, "day.dat", "1|sale\n")
}

func (s *server) expectDelivered(t *testing.T) {
	t.Helper()
	s.expect(t, "fresh.dat", "1|sale\n")
	s.expect(t, "day.dat", "101|sale\n")
	s.expect(t, "last.dat", "101|sale\n")
	expectLocal(t, "log.dat", "1|sale\n")
	s.expectTidy(t)
}

var kinds = map[string]func(*testing.T) *server{"s3": startS3, "sftp": startSFTP}

func TestACrashAtAnyPoint(t *testing.T) {
	for name, start := range kinds {
		t.Run(name, func(t *testing.T) {
			start(t) // to skip once, if at all
			vfstest.AtEveryOperation(t, func(t *testing.T, n int, loss vfstest.Loss) bool {
				s, root := start(t), vfstest.Enter(t)
				s.setUpDelivery(t, root)
				disk := vfstest.New(t, root)
				defer disk.Close()
				if !vfstest.Exhaustive() {
					n *= 5 // a trial makes many connections
				}
				disk.CrashAt(n)
				if err := s.run(disk, delivery); !disk.Crashed() {
					check(t, err)
					return false
				}
				disk.Restart(loss)
				if _, err := os.Stat("job.rec"); err == nil {
					j, err := journal.Reopen(disk, "job.rec", journal.WorkDir(os.Getenv))
					check(t, err)
					check(t, j.Close())
				}
				s.expectTidy(t)
				// The remote files and the local one are on the same side of the checkpoint.
				if log, _ := os.ReadFile("log.dat"); len(log) == 0 {
					s.expect(t, "fresh.dat", missing)
					s.expect(t, "day.dat", "1|sale\n")
				}
				if _, err := os.Stat("job.rec"); err == nil || s.get(t, "last.dat") == missing {
					check(t, s.run(disk, delivery))
				}
				s.expectDelivered(t)
				return true
			})
		})
	}
}

func TestALostAnswerAtAnyPoint(t *testing.T) {
	for name, start := range kinds {
		t.Run(name, func(t *testing.T) {
			start(t)
			// Each cut costs a wait.
			step := int64(9)
			if vfstest.Exhaustive() {
				step = 1
			}
			for n, cut := int64(1), true; cut && !t.Failed(); n += step {
				t.Run(fmt.Sprint(n), func(t *testing.T) {
					s := start(t)
					s.setUpDelivery(t, vfstest.Enter(t))
					s.relay.cutIn.Store(n)
					check(t, s.run(vfs.OS, delivery))
					cut = s.relay.cutIn.Swap(0) <= 0
					s.expectDelivered(t)
				})
			}
		})
	}
}

func TestAResumeNoticesAChangedInput(t *testing.T) {
	const graph = `
		input_file day { url: "@/*.dat"; ROW } output_file log { url: "log.dat"; mode: append; } day -> log;
		checkpoint;
		input_file late { url: "late.dat"; ROW } trash bin {} late -> bin;`
	for name, want := range map[string]string{"a.dat": "a.dat has changed since", "b.dat": "b.dat is new", "unrelated": ""} {
		onBoth(t, func(t *testing.T, s *server) {
			root := vfstest.Enter(t)
			s.put(t, "a.dat", "1|old\n")
			expectError(t, s.run(vfs.OS, graph), "has a checkpoint")
			vfstest.Tree{"late.dat": ""}.Write(t, root)
			s.put(t, name, "2|newer\n")
			if err := s.run(vfs.OS, graph); want == "" {
				check(t, err)
			} else if expectError(t, err, want); run.ExitStatus(err) != 2 {
				t.Error("the resume was not refused")
			}
			expectLocal(t, "log.dat", "1|old\n")
		})
	}
}

func TestErrorsNameTheCauseAndNoSecret(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		root, right, wrong := vfstest.Enter(t), os.Getenv(s.secretName), "not-the-s3cret"
		vfstest.Tree{"in.dat": "1|a\n"}.Write(t, root)
		pick := func(forS3, forSFTP string) string {
			if strings.HasPrefix(s.url, "s3") {
				return forS3
			}
			return forSFTP
		}
		var said strings.Builder
		fails := func(from, to, want string) {
			t.Helper()
			err := s.copy(`"`+from+`"`, to, "replace")
			expectError(t, err, want)
			said.WriteString(err.Error())
		}
		bothWays := func(want string) {
			t.Helper()
			fails("@/a.dat", "out.dat", want)
			fails("in.dat", "@/a.dat", want)
		}
		fails("@/a.dat", "out.dat", s.url+"/a.dat: no such file")
		fails("@/*.dat", "out.dat", "no file matches")
		fails("in.dat", pick("s3://absent/a.dat", "@/absent/a.dat"), pick("no such bucket", "no such folder"))
		// A checkpoint leaves a recovery file to be searched.
		expectError(t, s.run(vfs.OS, `input_file a { url: "in.dat"; ROW } output_file b { url: "@/b.dat"; } a -> b; checkpoint;
			input_file c { url: "absent.dat"; ROW } trash d {} c -> d;`), "absent.dat")
		check(t, os.Rename("job.rec", "kept.rec"))

		t.Setenv(s.secretName, wrong)
		bothWays(pick("does not accept the credentials", "cannot log in"))
		t.Setenv(s.secretName, "")
		bothWays(pick("no S3 credentials", "no SFTP credentials"))
		t.Setenv(s.secretName, right)
		t.Setenv("WEIR_REMOTE_RETRIES", "0")
		check(t, s.relay.Close())
		bothWays("cannot reach the")
		s.url = pick("s3", "sftp") + "://feeds:" + wrong + "@" + s.relay.Addr().String()
		bothWays("must not hold")

		for _, text := range vfstest.ReadTree(t, root) {
			said.WriteString(text)
		}
		if strings.Contains(said.String(), right) || strings.Contains(said.String(), wrong) {
			t.Errorf("a secret is in:\n%s", said.String())
		}
	})
}
