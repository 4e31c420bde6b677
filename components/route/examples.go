package route

import _ "embed"

var (
	//go:embed examples/partition_by_key.txtar
	keyExample string
	//go:embed examples/partition_by_round_robin.txtar
	roundRobinExample string
	//go:embed examples/partition_by_expression.txtar
	expressionExample string
	//go:embed examples/partition_with_load_balance.txtar
	loadBalanceExample string
	//go:embed examples/partition_by_percentage.txtar
	percentageExample string
	//go:embed examples/partition_at_random.txtar
	randomExample string
	//go:embed examples/broadcast.txtar
	broadcastExample string
	//go:embed examples/partition_by_range.txtar
	rangeExample string
	//go:embed examples/find_splitters.txtar
	splittersExample string
	//go:embed examples/concatenate.txtar
	concatenateExample string
	//go:embed examples/interleave.txtar
	interleaveExample string
	//go:embed examples/gather.txtar
	gatherExample string
	//go:embed examples/replicate.txtar
	replicateExample string
	//go:embed examples/trash.txtar
	trashExample string
	//go:embed examples/leading_records.txtar
	leadingExample string
)
