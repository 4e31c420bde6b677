package mfscmd

import (
	"io/fs"
	"strings"
	"sync"
	"testing"

	"github.com/weir/weir/mfs/vfs"
)

// overtaken runs another command just before a multifile's second partition is opened.
type overtaken struct {
	vfs.FS
	other func()
}

func (o overtaken) OpenFile(path string, flag int, perm fs.FileMode) (vfs.File, error) {
	if strings.HasSuffix(path, "/b/x") {
		o.other()
	}
	return o.FS.OpenFile(path, flag, perm)
}

func (o overtaken) Open(path string) (vfs.File, error) { return o.OpenFile(path, 0, 0) }

func TestACommitDuringAReadIsNoticed(t *testing.T) {
	for _, line := range []string{"m_cat two/x", "m_cp two/x plain", "m_cp two/x two/z", "m_gzip -k two/x", "m_cp -format n.dml two/x three/x"} {
		t.Run(line, func(t *testing.T) {
			setUp(t)
			// The control file is then of another size, so the test does not depend on the clock's grain.
			if err := vfs.ReplaceFile(vfs.OS, "long", []byte(strings.Repeat("7\n", 20)), 0o600); err != nil {
				t.Fatal(err)
			}
			other := sync.OnceFunc(func() {
				if err := execute(vfs.OS, "m_cp -format n.dml long two/x"); err != nil {
					t.Error(err)
				}
			})
			if err := execute(overtaken{vfs.OS, other}, line); err == nil || !strings.Contains(err.Error(), "while it was being read") {
				t.Errorf("got %v", err)
			}
		})
	}
}
