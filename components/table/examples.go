package table

import _ "embed" // for the examples

var (
	//go:embed examples/input_table.txtar
	inputExample string
	//go:embed examples/output_table.txtar
	outputExample string
	//go:embed examples/update_table.txtar
	updateExample string
	//go:embed examples/run_sql.txtar
	runSQLExample string
	//go:embed examples/truncate_table.txtar
	truncateExample string
	//go:embed examples/join_with_db.txtar
	joinExample string
	//go:embed examples/lookup_table.txtar
	lookupExample string
)
