package app

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// The scripts take the words for the first argument, and then a case for each command. Where no word fits, the shell completes file names.
var completionScripts = map[string]string{
	"bash": `_weir() {
  local current=${COMP_WORDS[COMP_CWORD]} flags= choices=
  case $COMP_CWORD:${COMP_WORDS[1]} in
    1:*) choices='%s' ;;
%s  esac
  [[ $current == -* ]] && choices=$flags
  COMPREPLY=($(compgen -W "$choices" -- "$current"))
}
complete -o default -F _weir weir
`,
	"zsh": `#compdef weir
_weir() {
  local flags= choices=
  case $((CURRENT - 1)):${words[2]} in
    1:*) choices='%s' ;;
%s  esac
  [[ $PREFIX == -* ]] && choices=$flags
  compadd -- ${=choices} || _files
}
compdef _weir weir
`,
}

func (w weir) completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", ArgsUsage: "bash|zsh", Usage: "Print a script that makes the shell complete commands and options",
		Action: func(c *cli.Context) error {
			script, ok := completionScripts[c.Args().First()]
			if !ok || c.NArg() != 1 {
				return usage(c)
			}
			var commands, kinds []string
			for _, command := range c.App.VisibleCommands() {
				commands = append(commands, command.Name)
			}
			for _, d := range w.catalog {
				kinds = append(kinds, d.Kind)
			}
			arguments := map[string][]string{"help": slices.Concat(commands, kinds), "completion": {"bash", "zsh"}}
			var cases strings.Builder
			for _, command := range c.App.VisibleCommands() {
				fmt.Fprintf(&cases, "    *:%s) flags='%s' choices='%s' ;;\n", command.Name, strings.Join(optionsOf(command), " "), strings.Join(arguments[command.Name], " "))
			}
			_, err := fmt.Fprintf(c.App.Writer, script, strings.Join(commands, " "), cases.String())
			return err
		},
	}
}

func optionsOf(command *cli.Command) (options []string) {
	for _, flag := range command.VisibleFlags() {
		name, dashes := flag.Names()[0], "--"
		if isLinked(command.Name) || len(name) == 1 {
			dashes = "-"
		}
		options = append(options, dashes+name)
	}
	return options
}
