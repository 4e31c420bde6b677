package lineage

import "testing"

func TestNamesHoldNoSecret(t *testing.T) {
	for db, want := range map[string]string{
		"postgres://etl:hunter2@db.example:5432/bank?sslmode=require": "postgres://db.example:5432 bank.cards",
		"postgres://db.example/bank?password=hunter2":                 "postgres://db.example bank.cards",
		"mysql://etl:hunter2/x@db.example/bank":                       "mysql (hidden).cards",
		"mysql://etl:12/hunter2@db.example/bank":                      "mysql (hidden).cards",
		"mysql://etl:a@b/hunter2@db.example/bank":                     "mysql (hidden).cards",
		"host=db.example password=hunter2":                            "database cards",
		"db/bank.dbc":                                                 "dbc:bank.dbc cards",
	} {
		if got := tableAt(db, "cards").String(); got != want {
			t.Errorf("%s is shown as %q, not %q", db, got, want)
		}
	}
}
