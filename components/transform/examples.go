package transform

import _ "embed"

var (
	//go:embed examples/filter_by_expression.txtar
	filterByExpressionExample string
	//go:embed examples/modify.txtar
	modifyExample string
	//go:embed examples/redefine_format.txtar
	redefineFormatExample string
	//go:embed examples/reformat.txtar
	reformatExample string
	//go:embed examples/switch.txtar
	switchExample string
	//go:embed examples/validate_records.txtar
	validateRecordsExample string
)
