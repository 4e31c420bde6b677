package table_test

import (
	"testing"

	"github.com/weir/weir/components/table"
)

func onSQLite(t *testing.T) *folder {
	return &folder{T: t, TestDB: table.NewTestDB(t, "sqlite"), dir: t.TempDir()}
}

func TestDeferredKeyFailsTheWholeJob(t *testing.T) {
	onEach(t, func(f *folder) {
		if f.Kind == "mysql" {
			f.Skip("it defers no constraint")
		}
		other := table.NewTestDB(f.T, "sqlite")
		f.Exec("CREATE TABLE parent (id INTEGER PRIMARY KEY)", "CREATE TABLE child (id INTEGER REFERENCES parent DEFERRABLE INITIALLY DEFERRED, name TEXT)")
		f.write("in.dat", "1|a\n")
		here, there := `output_table a { db: $DB; table: child; } in -> a;`, `output_table b { db: "`+other.URL+`"; table: t; mode: create; } in -> b;`
		for _, loads := range []string{here + there, there + here} {
			f.fails(pairs+loads+toOut+"in -> out;", "constraint")
			f.same(f.Ask("SELECT id FROM child")+other.Ask("SELECT name FROM sqlite_schema")+f.read("out.dat")+f.read("job.rec"), "")
		}
		f.run(pairs + there + here + `phase; run_sql mend { db: $DB; sql: ~insert into parent values (1)~; }`)
		f.same(f.Ask("SELECT name FROM child")+other.Ask("SELECT name FROM t"), "aa")
	})
}

func TestSQLiteArithmeticKeepsAColumnsScale(t *testing.T) {
	f := onSQLite(t)
	f.Exec("CREATE TABLE t (amount NUMERIC(12,2))", "INSERT INTO t VALUES (0.1 + 0.2), (1000000.1 - 1000000), (0.3 - 0.1 - 0.2), (19.99 * -3), (1.005), (1.001)")
	f.run(`input_table t { db: $DB; table: t; reject_threshold: never; } t -> out;` + toOut)
	f.same(f.read("out.dat"), "0.30\n0.10\n0.00\n-59.97\n")
}

func TestSQLiteFindsALongKeyAtAnyScale(t *testing.T) {
	f := onSQLite(t)
	f.write("in.dat", "123456789012345678901234.5\n")
	f.run(`input_file in { url: "$DIR/in.dat"; format: ~record decimal("\n") id; end~; }
		output_table made { db: $DB; table: t; mode: create; } in -> made; checkpoint;
		output_table gone { db: $DB; table: t; mode: delete; key: {id}; format: ~record decimal("\n".2) id; end~; } in -> gone;`)
	f.same(f.Ask("SELECT COUNT(*) FROM t"), "0")
}

func TestSQLiteComputedColumns(t *testing.T) {
	f := onSQLite(t)
	f.Exec("CREATE TABLE t (n INTEGER, s TEXT)", "INSERT INTO t VALUES (2, '07')")
	for query, want := range map[string]string{
		`select count(*) a, SUM(n) as b, n * 0.1 + 0.1 c, (-n) d, 5 e from t`:                                   `{"a":1,"b":2,"c":0.3,"d":-2,"e":5}`,
		`select cast(s as integer) a, cast(n + 1 as text) b, coalesce(sum(n), 0) c, coalesce(s, 0) d from t`:    `{"a":7,"b":"3","c":2,"d":"07"}`,
		`select 0 || n a, +s b, max(s) c, '1+1' "d-e", case when n - 1 then s end f /* + */ from t`:             `{"a":"02","b":"07","c":"07","d_e":"1+1","f":"07"}`,
		`with w as (select s, n from t) select distinct n + 1 a, w.*, trim(s) b, length(s) c from w order by 1`: `{"a":3,"s":"07","n":2,"b":"07","c":2}`,
		`select 1 a where 0 union all select trim(s) from t`:                                                    `{"a":"07"}`,
		`select a.n, b.n, b.n from t a, t b`:                                                                    `{"n":2,"n_1":2,"n_2":2}`,
	} {
		f.run(`input_table t { db: $DB; select: ~` + query + `~; } output_file out { url: "$DIR/out.jsonl"; } t -> out;`)
		f.same(f.read("out.jsonl"), want+"\n")
	}
}
