package glue

import "github.com/weir/weir/components"

// GatherLogs returns the descriptor of gather_logs, which writes with the given writer.
func GatherLogs(writer *components.Descriptor) *components.Descriptor {
	return &components.Descriptor{
		Kind:    "gather_logs",
		Summary: "Collects the flows from log ports in one file.",
		Help:    "Like any output, the file changes only when the job commits.",
		Example: gatherLogsExample,
		Settings: []components.Setting{
			{Name: "url", Required: true, Help: "The file."},
			{Name: "mode", Choices: []string{"append", "replace"}, Help: "What becomes of a file that exists."},
		},
		Inputs: []components.Port{components.In},
		Bind: func(b *components.Binding) components.Component {
			c, inner := bindInner(b, writer, append(only(b.Given, "url"), components.Set("mode", b.Choice("mode"))))
			b.Writes = inner.Writes
			return c
		},
	}
}
