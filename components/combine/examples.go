package combine

import _ "embed"

var (
	//go:embed examples/join.txtar
	joinExample string
	//go:embed examples/merge_updates.txtar
	mergeExample string
	//go:embed examples/lookup_file.txtar
	lookupFileExample string
	//go:embed examples/lookup.txtar
	lookupExample string
	//go:embed examples/write_lookup.txtar
	writeLookupExample string
)
