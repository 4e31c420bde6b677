package reshape

import _ "embed"

var (
	//go:embed examples/denormalize.txtar
	denormalizeExample string
	//go:embed examples/fuse.txtar
	fuseExample string
	//go:embed examples/key_change.txtar
	keyChangeExample string
	//go:embed examples/normalize.txtar
	normalizeExample string
	//go:embed examples/pivot.txtar
	pivotExample string
	//go:embed examples/vertical_pivot.txtar
	verticalPivotExample string
)
