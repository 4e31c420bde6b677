package glue

import _ "embed"

var (
	//go:embed examples/create_data.txtar
	createDataExample string
	//go:embed examples/generate_records.txtar
	generateRecordsExample string
	//go:embed examples/gather_logs.txtar
	gatherLogsExample string
	//go:embed examples/peek.txtar
	peekExample string
	//go:embed examples/head.txtar
	headExample string
	//go:embed examples/sample.txtar
	sampleExample string
	//go:embed examples/run_program.txtar
	runProgramExample string
	//go:embed examples/read_multiple_files.txtar
	readMultipleFilesExample string
	//go:embed examples/tail.txtar
	tailExample string
	//go:embed examples/write_multiple_files.txtar
	writeMultipleFilesExample string
)
