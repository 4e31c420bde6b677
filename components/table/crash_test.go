package table_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/weir/weir/components/table"
	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs/vfs"
)

// TestMain lets the tests run a job in a process of its own, which can be killed.
func TestMain(m *testing.M) {
	dir := os.Getenv("JOB_DIR")
	if dir == "" {
		os.Exit(m.Run())
	}
	opts := options(dir, map[string]string{"DB": os.Getenv("DB"), "OTHER": os.Getenv("OTHER")})
	fatal := &fatalFS{FS: vfs.OS}
	left, _ := strconv.Atoi(os.Getenv("KILL_AT"))
	fatal.left.Store(int64(left))
	opts.FS = fatal
	_, err := run.Job(context.Background(), opts)
	if err != nil {
		fmt.Println(err)
	}
	os.Exit(run.ExitStatus(err))
}

// fatalFS kills its process at one of the points before and after a change to the recovery file or an output.
type fatalFS struct {
	vfs.FS
	left atomic.Int64
}

func (f *fatalFS) point() {
	if f.left.Add(-1) == 0 {
		syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}

func (f *fatalFS) Rename(from, to string) error {
	f.point()
	defer f.point()
	return f.FS.Rename(from, to)
}

func (f *fatalFS) OpenFile(name string, flag int, perm fs.FileMode) (vfs.File, error) {
	file, err := f.FS.OpenFile(name, flag, perm)
	if base := filepath.Base(name); err != nil || base != "job.rec" && base != "history.dat" {
		return file, err
	}
	return fatalFile{file, f}, nil
}

type fatalFile struct {
	vfs.File
	fs *fatalFS
}

func (f fatalFile) WriteAt(data []byte, at int64) (int, error) {
	f.fs.point()
	defer f.fs.point()
	return f.File.WriteAt(data, at)
}

// crashJob appends to a table with no key, replaces another, writes a second database and appends to a file, with rejects.
const crashJob = pairs + `
	output_table log { db: $DB; table: log; reject_threshold: never; }
	output_table latest { db: $DB; table: latest; mode: replace; }
	output_table other { db: $OTHER; table: log; reject_threshold: never; }
	output_file history { url: "$DIR/history.dat"; mode: append; }
	in -> log; in -> latest; in -> other; log.reject -> history;`

type crashTest struct {
	*folder
	other *table.TestDB
}

func newCrashTest(f *folder) *crashTest {
	c := &crashTest{f, table.NewTestDB(f.T, f.Kind)}
	f.write("in.dat", numbered(1000))
	f.write("job.graph", strings.ReplaceAll(crashJob, "~", "`"))
	for _, db := range []*table.TestDB{c.TestDB, c.other} {
		db.Exec("CREATE TABLE log (id INTEGER CHECK (id <> 1), name TEXT)")
	}
	f.Exec("CREATE TABLE latest (id INTEGER)")
	return c
}

func (c *crashTest) reset() {
	c.Exec("DELETE FROM log", "DELETE FROM latest")
	c.other.Exec("DELETE FROM log")
	c.write("history.dat", "old\n")
}

func (c *crashTest) command(db, other string, killAt int) *exec.Cmd {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "JOB_DIR="+c.dir, "DB="+db, "OTHER="+other, "KILL_AT="+strconv.Itoa(killAt))
	return cmd
}

func (c *crashTest) state() string {
	const totals = "SELECT COUNT(*), COALESCE(SUM(id), 0) FROM "
	return c.Ask(totals+"log", totals+"latest") + " " + c.other.Ask(totals+"log") + " " + c.read("history.dat")
}

// rerun finishes a job that was disturbed, and checks the outcome.
func (c *crashTest) rerun(db, other, what string) {
	c.Helper()
	if _, err := run.Job(context.Background(), options(c.dir, map[string]string{"DB": db, "OTHER": other})); err != nil {
		c.Fatalf("%s, the rerun failed: %v", what, err)
	}
	c.check(what)
}

func (c *crashTest) check(what string) {
	c.Helper()
	want := "999 500499 1000 500500 999 500499 old\n" + numbered(1) + "latest log"
	if got := c.state() + c.Tables(); got != want {
		c.Fatalf("%s, got %q, want %q", what, got, want)
	}
}

func TestKillAtEachPoint(t *testing.T) {
	onEach(t, func(f *folder) {
		c := newCrashTest(f)
		for point := 1; ; point++ {
			c.reset()
			said, err := c.command(c.URL, c.other.URL, point).CombinedOutput()
			if err == nil {
				c.check("undisturbed")
				c.Logf("%d kills", point-1)
				return
			} else if len(said) > 0 {
				c.Fatalf("%v: %s", err, said)
			}
			c.rerun(c.URL, c.other.URL, fmt.Sprint("after kill ", point))
		}
	})
}

// proxy passes connections on to a test's server, and does something to one of the messages that go to it.
type proxy struct {
	net.Listener
	server string

	mu    sync.Mutex
	fault fault
	// seen counts the messages, and commits lists those that hold a COMMIT.
	seen    int
	commits []int
}

// fault cuts a connection at a message, which the server gets only if it is delivered.
type fault struct {
	at        int
	delivered bool
	// down refuses all later messages too, and also is called if it is set.
	down bool
	also func()
}

func newProxy(f *folder) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { listener.Close() })
	u, _ := url.Parse(f.URL)
	p := &proxy{Listener: listener, server: u.Host}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client)
		}
	}()
	return p
}

func (p *proxy) url(db *table.TestDB) string {
	return strings.Replace(db.URL, p.server, p.Addr().String(), 1) + map[string]string{"postgres": "?sslmode=disable", "mysql": "?tls=false"}[db.Kind]
}

func (p *proxy) set(f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault, p.seen, p.commits = f, 0, nil
}

func (p *proxy) serve(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		io.Copy(client, server)
		client.Close()
	}()
	for buffer := make([]byte, 1<<20); ; {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		p.mu.Lock()
		p.seen++
		if bytes.Contains(buffer[:n], []byte("COMMIT\x00")) || bytes.Contains(buffer[:n], []byte("XA COMMIT")) {
			p.commits = append(p.commits, p.seen)
		}
		f, number := p.fault, p.seen
		p.mu.Unlock()
		if number != f.at && !(f.down && number > f.at) {
			server.Write(buffer[:n])
			continue
		}
		if f.also != nil {
			f.also()
		}
		if client.Close(); f.delivered && number == f.at {
			server.Write(buffer[:n])
		}
		return
	}
}

func TestCutConnection(t *testing.T) {
	onEach(t, func(f *folder) {
		if f.Kind == "sqlite" {
			f.Skip("it has no connection")
		}
		c, p := newCrashTest(f), newProxy(f)
		db, other := p.url(c.TestDB), p.url(c.other)
		c.reset()
		before := c.state()
		c.rerun(db, other, "undisturbed")
		p.mu.Lock()
		total, commits := p.seen, p.commits
		p.mu.Unlock()
		if len(commits) != 2 {
			c.Fatalf("saw commits at %v", commits)
		}
		counts := map[string]int{}
		for at := 1; at <= total; at++ {
			// Every message near the commits, and a few of the others.
			near := at >= commits[0]-2 && at <= commits[0]+1 || at >= commits[1]-2 && at <= commits[1]+1
			if !near && at%23 != 0 && os.Getenv("WEIR_EXHAUSTIVE") == "" {
				continue
			}
			for _, how := range []string{"cut", "outage", "kill"} {
				for _, delivered := range []bool{false, true} {
					if !near && (how == "outage" || delivered) {
						continue
					}
					c.reset()
					cmd, started := c.command(db, other, 0), make(chan struct{})
					trouble := fault{at: at, delivered: delivered, down: how == "outage"}
					if how == "kill" {
						trouble.also = func() {
							<-started
							cmd.Process.Kill()
						}
					}
					var said bytes.Buffer
					cmd.Stdout, cmd.Stderr = &said, &said
					p.set(trouble)
					if err := cmd.Start(); err != nil {
						c.Fatal(err)
					}
					close(started)
					err := cmd.Wait()
					p.set(fault{})
					counts[how]++
					what := fmt.Sprintf("after a %s at message %d of %d, delivered %v (%v: %s)", how, at, total, delivered, err, &said)
					_, unfinished := os.Stat(filepath.Join(c.dir, "job.rec"))
					switch status := cmd.ProcessState.ExitCode(); {
					case status > 1:
						c.Fatal(what)
					case status == 0 || status < 0 && unfinished != nil:
						c.check(what)
						continue
					case status == 1 && unfinished != nil && c.state() != before:
						c.Fatalf("%s, the job was rolled back to %q", what, c.state())
					}
					c.rerun(db, other, what)
				}
			}
		}
		c.Log(counts)
	})
}
