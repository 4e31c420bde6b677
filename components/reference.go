package components

import (
	"fmt"
	"strings"
)

// Reference describes the component in Markdown, for `weir help` and the manual.
func (d *Descriptor) Reference() string {
	var text strings.Builder
	fmt.Fprintf(&text, "## %s\n\n%s\n\n", d.Kind, strings.TrimSpace(d.Summary+" "+d.Help))
	if len(d.Aliases) > 0 {
		fmt.Fprintf(&text, "Elsewhere called `%s`.\n\n", strings.Join(d.Aliases, "`, `"))
	}
	cell := strings.NewReplacer("|", `\|`)
	if len(d.Settings) > 0 {
		text.WriteString("| Setting | Meaning |\n|---|---|\n")
		for _, s := range d.Settings {
			help := s.Help
			if s.Required {
				help = "Required. " + help
			}
			if len(s.Choices) > 0 {
				help += fmt.Sprintf(" One of `%s` (the default), `%s`.", s.Choices[0], strings.Join(s.Choices[1:], "`, `"))
			}
			fmt.Fprintf(&text, "| `%s` | %s |\n", strings.Replace(s.Name, "#", "N", 1), cell.Replace(help))
		}
		text.WriteString("\n")
	}
	for i, ports := range [][]Port{d.Inputs, d.Outputs} {
		for _, p := range ports {
			fmt.Fprintln(&text, strings.TrimSpace(fmt.Sprintf("- %s `%s`. %s", [...]string{"Input", "Output"}[i], strings.Replace(p.Name, "#", "N", 1), p.Help)))
		}
	}
	if d.Rejects {
		text.WriteString("- Outputs `reject`, `error` and `log`, with the settings `reject_threshold`, `limit`, `ramp`, `log_input`, `log_output` and `log_reject`.\n")
	}
	if d.Example != "" {
		fmt.Fprintf(&text, "\n```txtar\n%s```\n", d.Example)
	}
	return text.String()
}
