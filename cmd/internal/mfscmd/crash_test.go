package mfscmd

import (
	"io"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
	"github.com/weir/weir/mfs/vfs/vfstest"
)

func execute(fsys vfs.FS, line string) error {
	app := &cli.App{Commands: commands(fsys), Writer: io.Discard, ErrWriter: io.Discard, ExitErrHandler: func(*cli.Context, error) {}}
	return app.Run(strings.Fields("weir " + line))
}

func setUp(t *testing.T) (root string) {
	root = vfstest.Enter(t)
	for _, line := range []string{"m_mkfs two a b", "m_mkfs three c d e", "m_mkdir two/sub"} {
		if err := execute(vfs.OS, line); err != nil {
			t.Fatal(err)
		}
	}
	vfstest.Tree{
		"two/x": string(mfs.Control([]int64{4, 2})), "a/x": "1\n2\n", "b/x": "3\n",
		"two/y": string(mfs.Control([]int64{2, 2})), "a/y": "8\n", "b/y": "9\n",
		"n.dml": `record decimal("\n") n; end`,
	}.Write(t, root)
	return root
}

// Each command is crashed at every operation. What a reader then finds is whole,
// and its second try leaves what an undisturbed one does.
func TestCommandsSurviveACrash(t *testing.T) {
	for _, line := range []string{
		"m_mkfs four f g", "m_mkdir -p two/p/q", "m_touch two/z", "m_cp two/x two/y", "m_cp -format n.dml two/x three/x",
		"m_mv two/x two/y", "m_mv two/x plain", "m_gzip two/x", "m_rm -f two/x", "m_rmfs -f two",
	} {
		t.Run(line, func(t *testing.T) {
			root := setUp(t)
			before := vfstest.ReadTree(t, root, "runs")
			if err := execute(vfs.OS, line); err != nil {
				t.Fatal(err)
			}
			want := vfstest.ReadTree(t, root, "runs")
			vfstest.AtEveryOperation(t, func(t *testing.T, n int, loss vfstest.Loss) bool {
				root := setUp(t)
				disk := vfstest.New(t, root)
				disk.CrashAt(n)
				_ = execute(disk, line)
				crashed := disk.Crashed()
				disk.Restart(loss)
				for _, name := range []string{"x", "y"} {
					_, err := journal.Expand(disk, []string{"two/" + name})
					content := func(tree vfstest.Tree) string { return tree["a/"+name] + tree["b/"+name] }
					if got := content(vfstest.ReadTree(t, root)); !vfs.Missing(err) && (err != nil || got != content(before) && got != content(want)) {
						t.Errorf("two/%s holds %q: %v", name, got, err)
					}
				}
				// A move that had got through finds no source.
				if err := execute(disk, line); err != nil && !strings.Contains(err.Error(), "no such file") {
					t.Error(err)
				}
				if diff := vfstest.ReadTree(t, root, "runs").Diff(want); diff != "" {
					t.Error(diff)
				}
				return crashed
			})
		})
	}
}
