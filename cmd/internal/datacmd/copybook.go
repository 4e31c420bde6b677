package datacmd

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/dml/copybook"
	"github.com/weir/weir/mfs/vfs"
	"github.com/weir/weir/sandbox"
)

func copybookCommand() *cli.Command {
	return &cli.Command{
		Name: "copybook", ArgsUsage: "FILE", Usage: "Print the DML for a COBOL copybook", Action: printCopybook,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "charset", Usage: "the `NAME` of the data's character set", DefaultText: "EBCDIC 037"},
			&cli.StringFlag{Name: "occurs", Usage: "the `FORM` of tables with DEPENDING ON: padded, shrunk or reserved", DefaultText: string(copybook.Padded)},
			&cli.StringFlag{Name: "record", Usage: "use only the 01 level with this `NAME`"},
		},
	}
}

func printCopybook(c *cli.Context) error {
	if c.NArg() != 1 {
		return usage(c)
	}
	src, err := sandbox.ReadSource(vfs.OS, c.Args().First())
	if err != nil {
		return nothingRan(err)
	}
	text, err := copybook.ToDML(src, copybook.Options{Charset: c.String("charset"), Occurs: copybook.Form(c.String("occurs")), Record: c.String("record")})
	if err != nil {
		return nothingRan(err)
	}
	_, err = fmt.Fprint(c.App.Writer, text)
	return err
}
