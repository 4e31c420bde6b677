package app

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// optionsFirst moves a command's options before its arguments, where the flag parser looks for them.
func optionsFirst(app *cli.App, args []string) []string {
	at := 1 + slices.IndexFunc(args[1:], func(arg string) bool { return app.Command(arg) != nil })
	if at == 0 || at > 1 && !strings.HasPrefix(args[1], "-") || app.Command(args[at]).SkipFlagParsing {
		return args
	}
	command, rest := app.Command(args[at]), slices.Concat(args[1:at], args[at+1:])
	var options, plain []string
	for i := 0; i < len(rest); i++ {
		switch arg := rest[i]; {
		case arg == "--":
			plain, i = append(plain, rest[i+1:]...), len(rest)
		case !isOption(command, arg):
			plain = append(plain, arg)
		case !takesValue(command, arg):
			options = append(options, arg)
		case i+1 == len(rest):
			// The parser says that the value is missing only if nothing follows.
			return []string{args[0], command.Name, arg}
		default:
			options, i = append(options, arg, rest[i+1]), i+1
		}
	}
	return slices.Concat([]string{args[0], command.Name}, options, []string{"--"}, plain)
}

// isOption tells options from "-", which is standard input, and from expressions such as -1.
func isOption(command *cli.Command, arg string) bool {
	name := strings.TrimLeft(arg, "-")
	return name != arg && name != "" && (name[0] > '9' || findFlag(command, name) != nil)
}

func takesValue(command *cli.Command, arg string) bool {
	flag, ok := findFlag(command, strings.TrimLeft(arg, "-")).(cli.DocGenerationFlag)
	return ok && flag.TakesValue()
}

func findFlag(command *cli.Command, name string) cli.Flag {
	for _, flag := range command.Flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

// splitParameters separates NAME=VALUE arguments from the names of files.
func splitParameters(c *cli.Context) (files []string, given map[string]string) {
	given = map[string]string{}
	for _, arg := range c.Args().Slice() {
		if name, value, ok := strings.Cut(arg, "="); ok && name != "" && !strings.ContainsAny(name, "/.") {
			given[name] = value
		} else {
			files = append(files, arg)
		}
	}
	return files, given
}
