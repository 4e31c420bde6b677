package block_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/mfs/block"
	"github.com/weir/weir/mfs/vfs"
)

// golden pins the stored format: a change to it needs a new version.
const golden = "testdata/version1.blk"

var payloads = []string{"first", "", "the third block"}

func TestTheFormatIsStable(t *testing.T) {
	path := filepath.Join(t.TempDir(), "blocks")
	f, err := vfs.OS.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	w := block.NewWriter(f, []byte("header"))
	for i, payload := range payloads {
		err = errors.Join(err, w.Append([]byte(payload), 10+i))
	}
	if err := errors.Join(err, w.Close(false)); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(path)
	if want, _ := os.ReadFile(golden); !bytes.Equal(got, want) {
		t.Errorf("wrote %x", got)
	}
}

func readAll(path string) (texts []string, err error) {
	r, err := block.Open(vfs.OS, path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	texts = []string{string(r.Header())}
	var buf []byte
	for i := range r.Blocks() {
		if buf, err = r.Read(i, buf); err != nil {
			return nil, err
		}
		if r.Records(i) != 10+i {
			return nil, errors.New("a wrong count of records")
		}
		texts = append(texts, string(buf))
	}
	return texts, nil
}

func TestRead(t *testing.T) {
	if got, err := readAll(golden); err != nil || !slices.Equal(got, append([]string{"header"}, payloads...)) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnyDamageIsFound(t *testing.T) {
	whole, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "blocks")
	for at := range whole {
		flipped := slices.Clone(whole)
		flipped[at] ^= 0x80
		for _, damaged := range [][]byte{flipped, whole[:at], slices.Delete(slices.Clone(whole), at, at+1)} {
			if err := errors.Join(os.RemoveAll(path), os.WriteFile(path, damaged, 0o666)); err != nil {
				t.Fatal(err)
			}
			_, err := readAll(path)
			if err == nil || !strings.Contains(err.Error(), path) || !errors.Is(err, block.ErrDamaged) && !strings.Contains(err.Error(), "version") {
				t.Fatalf("damage at byte %d gave %v", at, err)
			}
		}
	}
}
