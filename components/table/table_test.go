package table_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/components/catalog"
	"github.com/weir/weir/components/table"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/run"
)

// folder is where a test's job runs. Its graphs find it as $DIR, and their database as $DB.
type folder struct {
	*testing.T
	*table.TestDB
	dir       string
	batchSize int
}

func onEach(t *testing.T, test func(f *folder)) {
	for _, kind := range table.Kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(&folder{T: t, TestDB: table.NewTestDB(t, kind), dir: t.TempDir()})
		})
	}
}

func (f *folder) write(name, text string) {
	if err := os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o600); err != nil {
		f.Fatal(err)
	}
}

func (f *folder) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(f.dir, name))
	return string(text)
}

func options(dir string, env map[string]string) run.Options {
	env["DIR"] = dir
	return run.Options{
		Path: filepath.Join(dir, "job.graph"), Catalog: catalog.All(), Workers: 3, Messages: io.Discard,
		RecoveryFile: filepath.Join(dir, "job.rec"), WorkDir: filepath.Join(dir, "work"),
		Params: graph.Options{Getenv: func(name string) (string, bool) {
			value, set := env[name]
			return value, set
		}},
	}
}

// try runs a graph, in which ~ stands for a backtick.
func (f *folder) try(text string) error {
	f.write("job.graph", strings.ReplaceAll(text, "~", "`"))
	opts := options(f.dir, map[string]string{"DB": f.URL})
	opts.BatchSize, opts.Memory = f.batchSize, 2<<20 // so that a load takes several statements
	_, err := run.Job(context.Background(), opts)
	return err
}

func (f *folder) run(text string) {
	f.Helper()
	if err := f.try(text); err != nil {
		f.Fatal(err)
	}
}

func (f *folder) fails(text, want string) {
	f.Helper()
	if err := f.try(text); err == nil || !strings.Contains(err.Error(), want) {
		f.Errorf("got the error %v, want one with %q", err, want)
	}
}

func (f *folder) same(got, want string) {
	f.Helper()
	if got == want {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	at = max(0, at-80)
	f.Errorf("from byte %d, got\n%.400s\nwant\n%.400s", at, got[at:], want[at:])
}

const (
	pairFormat = `~record decimal("|".0) id; string("\n") name; end~`
	pairs      = `input_file in { url: "$DIR/in.dat"; format: ` + pairFormat + `; }`
	toOut      = `output_file out { url: "$DIR/out.dat"; }`
)

func TestValuesSurviveARoundTrip(t *testing.T) {
	const format = `~record decimal(",".0) id; decimal(",".2) amount = NULL(""); decimal(",") free = NULL(""); date("DD/MM/YYYY")(",") day = NULL("");
		datetime("YYYY-MM-DD HH24:MI:SS.NNNNNN")(",") at = NULL(""); string("\n") order = NULL(""); end~`
	var rows strings.Builder
	rows.WriteString(`1,0.00,0,01/01/1000,1000-01-01 00:00:00.000000,""
2,,,,,
3,-0.05,0.000000001,31/12/9999,9999-12-31 23:59:59.999999, 
4,999999999999999999999999999999999999.99,-12345678901234567890.123456789012345678,29/02/2024,2024-02-29 12:00:00.500000,"a,""b""	\N \ '); --
é😀"
5,90071992547409.93,9223372036854775807,01/01/1900,1899-12-31 23:59:59.000001,0042
`)
	random := rand.New(rand.NewPCG(7, 7))
	for id := 6; id < 3000; id++ {
		whole := random.Int64N(1e15) >> random.IntN(50)
		fmt.Fprintf(&rows, "%d,-%d.%02d,%d.%d7,%02d/03/2026,2026-03-04 05:06:07.%06d,n%[1]d\n", id, whole+1, id%100, whole>>20, id%1000, 1+id%28, id)
	}
	onEach(t, func(f *folder) {
		f.write("in.csv", rows.String())
		for _, f.batchSize = range []int{0, 3} {
			f.run(`input_file in { url: "$DIR/in.csv"; format: ` + format + `; }
				output_table first { db: $DB; table: "odd \"name"; mode: replace; key: {id}; }
				in -> first;
				checkpoint;
				input_table found { db: $DB; table: "odd \"name"; }
				output_table second { db: $DB; table: copy; mode: replace; }
				found -> second;
				checkpoint;
				input_table back { db: $DB; table: copy; split_by: id; format: ` + format + `; }
				output_file out { url: "$DIR/out.csv"; }
				back -> out;`)
			f.same(f.read("out.csv"), rows.String())
			f.same(f.Ask(`SELECT id FROM copy WHERE "order" IS NULL`, `SELECT COUNT(*) FROM copy WHERE id > 999`), "2 2000")
		}
	})
}

func TestBinaryAndPackedFields(t *testing.T) {
	const format = `~record packed decimal(5,2) amount; big endian integer(2) count; big endian real(8) ratio; void(3) bytes; ebcdic string(4) code; end~`
	const data = "\x00\x75\x0d\xff\xfe\x3f\xb9\x99\x99\x99\x99\x99\x9a\x00\xff\\\xc1\xc2\x40\x40"
	onEach(t, func(f *folder) {
		f.write("in.dat", data)
		f.run(`input_file in { url: "$DIR/in.dat"; format: ` + format + `; } output_table t { db: $DB; table: t; mode: create; } in -> t;
			output_file kept { url: "$DIR/kept.dat"; } in -> kept;
			checkpoint; input_table back { db: $DB; table: t; format: ` + format + `; } back -> out;` + toOut)
		f.same(f.read("out.dat"), data)
		f.same(f.Ask(`SELECT "count", ratio FROM t WHERE amount = -7.5 AND code = 'AB'`), "-2 0.1")
	})
}

func TestModes(t *testing.T) {
	onEach(t, func(f *folder) {
		for _, c := range []struct{ mode, input, want string }{
			{"create", "1|a\n2|b\n", "1 a 2 b"},
			{"append", "3|c\n", "1 a 2 b 3 c"},
			{"upsert", "2|x\n4|d\n4|e\n1|a\n", "1 a 2 x 3 c 4 e"},
			{"delete", "1|z\n9|z\n", "2 x 3 c 4 e"},
			{"truncate", "5|f\n", "5 f"},
			{"replace", "6|g\n", "6 g"},
			{"truncate", "", ""},
		} {
			load := pairs + `output_table t { db: $DB; table: t; key: {id}; mode: ` + c.mode + `; } in -> t;`
			f.write("in.dat", c.input)
			f.write("bad.dat", "oops|\n")
			state := func() string {
				if f.Tables() == "" {
					return "no table"
				}
				return f.Tables() + f.Ask("SELECT * FROM t ORDER BY id")
			}
			before := state()
			f.fails(load+`phase; input_file bad { url: "$DIR/bad.dat"; format: `+pairFormat+`; } trash gone {} bad -> gone;`, "oops")
			f.same(state(), before)
			f.run(load)
			f.same(state(), "t"+c.want)
		}
		f.fails(pairs+`output_table t { db: $DB; table: t; mode: create; } in -> t;`, "the table t already exists")
		f.fails(pairs+`output_table t { db: $DB; table: none; } in -> t;`, "has no table named none")
		f.Exec("CREATE TABLE narrow (id INTEGER, other TEXT)")
		f.fails(pairs+`output_table t { db: $DB; table: narrow; } in -> t;`, "no column for the field name\n  its columns are: id, other")
	})
}

func TestRefusedRowsAreRejects(t *testing.T) {
	var input, rejects strings.Builder
	for id := 1; id <= 5000; id++ {
		line := fmt.Sprintf("%d|ok\n", id)
		if id%701 == 0 {
			line = []string{"7|twice\n", fmt.Sprintf("%d|bad\n", id)}[id%2]
			rejects.WriteString(line)
		}
		input.WriteString(line)
	}
	onEach(t, func(f *folder) {
		f.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY, name VARCHAR(9), CONSTRAINT sound CHECK (name <> 'bad'))")
		f.write("in.dat", input.String())
		f.fails(pairs+`output_table t { db: $DB; table: t; } in -> t;`, "record 701")
		f.same(f.Ask("SELECT COUNT(*) FROM t"), "0")
		f.run(pairs + toOut + `output_table t { db: $DB; table: t; reject_threshold: never; } output_file why { url: "$DIR/why.dat"; }
			in -> t; t.reject -> out; t.error -> why;`)
		f.same(f.read("out.dat"), rejects.String())
		f.same(f.Ask("SELECT COUNT(*) FROM t", "SELECT name FROM t WHERE id = 7"), "4993 ok")
		f.same(fmt.Sprint(strings.Count(f.read("why.dat"), "sound")), "4")

		f.Exec("DELETE FROM t")
		f.fails(pairs+`output_table t { db: $DB; table: t; limit: 2; } in -> t;`, "record 2103")

		f.Exec("INSERT INTO t VALUES (1, 'ok'), (2, 'ok')")
		f.write("in.dat", "1|bad\n2|new\n6000|bad\n6001|new\n")
		for _, writer := range []string{
			`output_table t { table: t; mode: upsert; key: {id};`,
			`update_table t { update_sql: ~UPDATE t SET name = :name WHERE id = :id~; insert_sql: ~INSERT INTO t VALUES (:id, :name)~;`,
		} {
			f.Exec("DELETE FROM t WHERE id > 2", "UPDATE t SET name = 'ok'")
			f.run(pairs + toOut + writer + `db: $DB; reject_threshold: never; } in -> t; t.reject -> out;`)
			f.same(f.read("out.dat")+f.Ask("SELECT * FROM t ORDER BY id"), "1|bad\n6000|bad\n1 ok 2 new 6001 new")
		}
	})
}

func TestRowsThatDoNotFitTheFormat(t *testing.T) {
	onEach(t, func(f *folder) {
		f.Exec("CREATE TABLE t (k INTEGER, id TEXT, name TEXT)", "INSERT INTO t VALUES (1, '1', 'a'), (2, 'x', 'b'), (3, NULL, 'c'), (4, '4', '')")
		f.run(toOut + `input_table in { db: $DB; select: ~SELECT * FROM t ORDER BY k;~; format: ` + pairFormat + `; reject_threshold: never; }
			output_file bad { url: "$DIR/bad.dat"; } in -> out; in.reject -> bad;`)
		f.same(f.read("out.dat")+f.read("bad.dat"), "1|a\n4|\nx|b\n|c\n")
	})
}

func numbered(n int) string {
	var lines strings.Builder
	for id := 1; id <= n; id++ {
		fmt.Fprintf(&lines, "%d|name %[1]d of a row that takes some room\n", id)
	}
	return lines.String()
}

func TestOnePhaseReadsAndWritesOneDatabase(t *testing.T) {
	onEach(t, func(f *folder) {
		f.write("in.dat", numbered(40_000))
		f.run(pairs + `output_table a { db: $DB; table: a; mode: create; key: {id}; } output_table b { db: $DB; table: b; mode: create; } in -> a; in -> b;`)
		f.run(`input_table in { db: $DB; table: a; } filter_by_expression most { select_expr: ~id > 10~; }
			output_table a { db: $DB; table: a; mode: truncate; } output_table again { db: $DB; table: a; } output_table b { db: $DB; table: b; mode: replace; }
			in -> most -> a; most.deselect -> again; most.deselect -> b;`)
		f.same(f.Ask("SELECT COUNT(*) FROM a", "SELECT COUNT(*) FROM b"), "40000 10")

		// Large enough to be read by ranges.
		f.run(toOut + `input_table in { db: $DB; table: a; key: {id}; } in -> out;`)
		f.same(f.read("out.dat"), numbered(40_000))
		f.run(toOut + `input_table in { db: $DB; table: a; } sort ordered { key: {id}; } in -> ordered -> out;`)
		f.same(f.read("out.dat"), numbered(40_000))
	})
}

func TestChildrenAreLoadedAfterTheirParents(t *testing.T) {
	onEach(t, func(f *folder) {
		f.Exec("CREATE TABLE parent (id INTEGER PRIMARY KEY)", "CREATE TABLE child (id INTEGER, name TEXT, FOREIGN KEY (id) REFERENCES parent (id))")
		f.write("in.dat", numbered(9000))
		f.run(pairs + `output_table parent { db: $DB; table: parent; format: ~record decimal("\n") id; end~; } output_table child { db: $DB; table: child; }
			in -> parent; in -> child;`)
		f.same(f.Ask("SELECT COUNT(*) FROM child"), "9000")
	})
}

func TestParametersAreBound(t *testing.T) {
	onEach(t, func(f *folder) {
		f.Exec("CREATE TABLE t (id INTEGER, name TEXT)")
		f.write("add.sql", "-- it's $NOBODY's; file\nINSERT INTO \"$TABLE\" VALUES ($N, $TEXT); /* ; */ INSERT INTO t VALUES (8, '<''$TEXT;:x$$>');")
		f.run(`param TEXT = "o'k\\'); DELETE FROM t; --"; param N = 7; param TABLE = t;
			run_sql add { db: $DB; sql: "add.sql"; } checkpoint;
			input_table in { db: $DB; select: ~SELECT id, name FROM t WHERE name = $TEXT OR id + 0 > $N ORDER BY id~; } in -> out;` + toOut)
		f.same(f.read("out.dat"), `7|o'k\'); DELETE FROM t; --`+"\n"+`8|<'o'k\'); DELETE FROM t; --;:x$>`+"\n")
		f.fails(`run_sql s { db: $DB; sql: ~DELETE FROM t; COMMIT~; }`, "COMMIT cannot be used")
		f.fails(`run_sql s { db: $DB; sql: ~DELETE FROM t; DELETE FROM none~; }`, "statement 2")
		f.fails(`run_sql s { db: $DB; sql: ~DELETE FROM t; DROP TABLE t; DELETE FROM none~; }`, map[bool]string{true: "cannot roll back DROP"}[f.Kind == "mysql"])
		f.same(f.Ask("SELECT COUNT(*) FROM t"), "2")
		f.run(`run_sql s { db: $DB; sql: ~CREATE TABLE u (id INTEGER)~; transaction: false; } truncate_table e { db: $DB; table: [t, u]; }`)
		f.same(f.Ask("SELECT COUNT(*) FROM t"), "0")
	})
}

func TestSubgraphArgumentsInSQL(t *testing.T) {
	const subgraphs = `param NAME = "b"; param SLY = "~name~"; param cond = 2;
		subgraph find { param cond = ~id = $cond~; param who = "none"; output out;
			input_table t { db: $DB; select: ~SELECT id, name FROM t WHERE ($cond) OR name = $who ORDER BY id~; } t -> out; }
		subgraph wrap { param cond; output out; find inner { cond: ~NOT ($cond)~; } inner -> out; }`
	onEach(t, func(f *folder) {
		f.Exec("CREATE TABLE t (id INTEGER, name TEXT)", "INSERT INTO t VALUES (1, 'a'), (2, 'b')")
		for use, want := range map[string]string{
			`find x { cond: ~name = $NAME -- only~; }`: "2|b\n",
			`find x { cond: ~id > 5~; who: "a"; }`:     "1|a\n",
			`find x {}`:                                "2|b\n",
			`wrap x { cond: ~name = '$NAME'~; }`:       "1|a\n",
			`find x { cond: ~id > 5~; who: $SLY; }`:    "",
		} {
			f.run(subgraphs + use + "x -> out;" + toOut)
			f.same(f.read("out.dat"), want)
		}
	})
}

func TestAQueryOfATableThatAnEarlierPhaseMakes(t *testing.T) {
	onEach(t, func(f *folder) {
		f.write("in.dat", "1|a\n2|b\n")
		// The second run finds a table of the same name, with fewer columns.
		for _, c := range [][2]string{{`~record decimal("\n") id; end~`, "2\n"}, {pairFormat, "2|b\n"}} {
			f.run(pairs + `output_table made { db: $DB; table: made; mode: replace; key: {id}; format: ` + c[0] + `; } in -> made; checkpoint;
				input_table back { db: $DB; select: ~SELECT a.* FROM made a JOIN made b ON a.id = b.id + 1~; } back -> out;` + toOut)
			f.same(f.read("out.dat"), c[1])
		}
	})
}

func TestJoinWithDB(t *testing.T) {
	onEach(t, func(f *folder) {
		f.Exec("CREATE TABLE t (k INTEGER, v VARCHAR(5))", "INSERT INTO t VALUES (1, 'x'), (1, 'y'), (3, 'z')")
		f.write("in.dat", "1|a\n2|b\n3|c\n")
		const join = pairs + toOut + `in -> j -> out; join_with_db j { db: $DB; select: ~SELECT v FROM t WHERE k = :id ORDER BY v~;`
		for _, f.batchSize = range []int{0, 1} {
			f.run(join + `} output_file rest { url: "$DIR/rest.dat"; } j.unused -> rest;`)
			f.same(f.read("out.dat")+f.read("rest.dat"), "1|a|x\n1|a|y\n3|c|z\n2|b\n")
			f.run(join + `match_required: false; maximum_matches: 1; } output_table w { db: $DB; table: w; mode: replace; } j -> w;`)
			f.same(f.read("out.dat")+f.Ask("SELECT id FROM w WHERE v IS NULL"), "1|a|x\n2|b|\n3|c|z\n2")
		}
	})
}

func TestSecretsStayOut(t *testing.T) {
	onEach(t, func(f *folder) {
		u, _ := url.Parse(f.URL)
		password, has := u.User.Password()
		if !has {
			f.Skip("it has no password")
		}
		f.write("in.dat", "1|a\n")
		f.write("secret", password+"\n")
		f.write("db.dbc", fmt.Sprintf("dbms: %s # a comment\r\ndb_nodes: %s\r\nport: %s\r\ndb_name: %s\r\nuser: %s\r\npassword_file: secret\r\n",
			f.Kind, u.Hostname(), u.Port(), u.Path[1:], u.User.Username()))
		f.fails(pairs+`output_table a { db: "db.dbc"; table: a; mode: create; } output_table b { db: "`+f.URL+`"; table: b; mode: create; } in -> a; in -> b;
			checkpoint; run_sql s { db: $DB; sql: ~nonsense~; }`, "has a checkpoint")
		f.same(f.Tables(), "a b")
		filepath.WalkDir(f.dir, func(path string, _ fs.DirEntry, _ error) error {
			name, _ := filepath.Rel(f.dir, path)
			if name != "secret" && name != "job.graph" && strings.Contains(f.read(name), password) {
				f.Errorf("%s holds the password", name)
			}
			return nil
		})
		os.Remove(filepath.Join(f.dir, "job.rec"))
		wrong := strings.Replace(f.URL, password, "wr@ng/Secret", 1)
		for _, text := range []string{`input_table in { db: "` + wrong + `"; table: a; } in -> out;` + toOut, `truncate_table t { db: "` + wrong + `"; table: a; }`} {
			if err := f.try(text); err == nil || !strings.Contains(err.Error(), "cannot connect to") || strings.Contains(err.Error(), "ng/Secret") {
				f.Errorf("with a wrong password, got %v", err)
			}
		}
	})
}

func TestMySQLRefusesWhatCannotRollBack(t *testing.T) {
	f := &folder{T: t, TestDB: table.NewTestDB(t, "mysql"), dir: t.TempDir()}
	f.Exec("CREATE TABLE plain (id INTEGER) ENGINE = MyISAM", "CREATE TABLE t (id INTEGER)", "CREATE PROCEDURE sly() CREATE TABLE u (id INTEGER)")
	f.fails(`truncate_table t { db: $DB; table: plain; }`, "MyISAM")
	f.fails(`run_sql s { db: $DB; sql: ~INSERT INTO t VALUES (1); CALL sly()~; }`, "statement 2")
	f.same(f.Ask("SELECT COUNT(*) FROM t"), "0")
}
