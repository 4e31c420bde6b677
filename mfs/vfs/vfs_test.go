package vfs_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/weir/weir/mfs/vfs"
	"github.com/weir/weir/mfs/vfs/vfstest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noise(n int) []byte {
	data := make([]byte, n)
	rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func appendInPieces(t *testing.T, f vfs.File, blockSize int, data []byte) {
	a, random := vfs.NewAppender(f, blockSize), rand.New(rand.NewPCG(1, uint64(len(data))))
	for rest := data; len(rest) > 0; {
		n := min(len(rest), 1+random.IntN(1<<random.IntN(20)))
		rest = rest[must(a.Write(rest[:n])):]
	}
	if a.Size() != int64(len(data)) {
		t.Errorf("the size is %d, not %d", a.Size(), len(data))
	}
	check(t, a.Close(true))
}

func TestAppenderWritesEveryByte(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	for _, blockSize := range []int{0, 5000, 256 << 10} {
		for _, size := range []int{0, 1, 8192, 128<<10 + 1, 256 << 10, 512 << 10, 2<<20 + 4097} {
			data := noise(size)
			appendInPieces(t, must(vfs.OS.Create(path)), blockSize, data)
			if !bytes.Equal(must(os.ReadFile(path)), data) {
				t.Errorf("%d bytes in blocks of %d came back changed", size, blockSize)
			}
		}
	}
}

func TestAppenderAddsToAnUnalignedFile(t *testing.T) {
	path, data := filepath.Join(t.TempDir(), "out"), noise(100_000)
	check(t, os.WriteFile(path, data[:7], 0o666))
	appendInPieces(t, must(vfs.OS.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)), 4096, data[7:])
	if !bytes.Equal(must(os.ReadFile(path)), data) {
		t.Error("the bytes came back changed")
	}
}

func TestAppenderWritesToAPipe(t *testing.T) {
	r, w, err := os.Pipe()
	check(t, err)
	data, received := noise(300_000), make(chan []byte)
	go func() { received <- must(io.ReadAll(r)) }()
	appendInPieces(t, w, 8192, data)
	if !bytes.Equal(<-received, data) {
		t.Error("the bytes came back changed")
	}
}

func TestAppenderReportsAFullDisk(t *testing.T) {
	disk := vfstest.New(t, vfstest.Enter(t))
	disk.FillAfter(10_000)
	a := vfs.NewAppender(must(disk.Create("out")), 4096)
	a.Write(noise(100_000))
	if err := a.Close(true); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkAppender(b *testing.B) {
	data := noise(128 << 10)
	a := vfs.NewAppender(must(vfs.OS.Create(filepath.Join(b.TempDir(), "out"))), 0)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		must(a.Write(data))
	}
	check(b, a.Close(true))
}

func TestReleasedPagesStayReadable(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in")
	for _, size := range []int{0, 10, 50_000} {
		data := noise(size)
		check(t, os.WriteFile(path, data, 0o666))
		f := must(vfs.OS.Open(path))
		m := must(vfs.Map(f))
		check(t, f.Close())
		m.Release(size/3, size/2)
		m.Release(size/2, size)
		if !bytes.Equal(m.Bytes(), data) {
			t.Errorf("a mapping of %d bytes differs from its file", size)
		}
		check(t, m.Close())
	}
}

func TestGlob(t *testing.T) {
	root := vfstest.Enter(t)
	vfstest.Tree{"a[1]/x.dat": "", "a[1]/y.dat": "", "a[1]/.z.dat": "", "a[1]/.x.dat.weir-lock": "", "b/x.dat": ""}.Write(t, root)
	for pattern, want := range map[string]string{
		"a[1]/*": "a[1]/x.dat a[1]/y.dat", "*/x.dat": "a[1]/x.dat b/x.dat", "a[1]/.*": "a[1]/.z.dat",
		"a[1]/[!x].dat": "a[1]/y.dat", "b/*": "b/new b/x.dat", "c/*": "",
	} {
		got := must(vfs.Glob(vfs.OS, filepath.Join(root, pattern), filepath.Join(root, "b/new")))
		if got := strings.ReplaceAll(strings.Join(got, " "), root+"/", ""); got != want {
			t.Errorf("%s gave %q, want %q", pattern, got, want)
		}
	}
}

func TestPathsFollowLinksAsTheKernelDoes(t *testing.T) {
	root := vfstest.Enter(t)
	check(t, errors.Join(os.MkdirAll("real/deep", 0o777), os.Symlink("real/deep", "short"), os.Symlink("short/../new", "dangling"), os.Symlink("loop", "loop")))
	got := []string{must(vfs.Abs(vfs.OS, "short/../x")), must(vfs.OS.RealPath("dangling"))}
	if want := []string{root + "/real/x", root + "/real/new"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := vfs.OS.RealPath("loop"); err == nil {
		t.Error("a loop of links has a real path")
	}
}

func TestTheLongestNamesHaveDistinctHiddenFiles(t *testing.T) {
	long := strings.Repeat("é", 127)
	a, b := vfs.Hidden(long+"a", "0123456789abcdef-100-old"), vfs.Hidden(long+"b", "0123456789abcdef-100-old")
	if a == b || len(a) > 255 {
		t.Errorf("got %q and %q", a, b)
	}
}

func TestAPowerCutKeepsOnlyWhatWasSynced(t *testing.T) {
	root := vfstest.Enter(t)
	vfstest.Tree{"removed": "kept"}.Write(t, root)
	disk := vfstest.New(t, root)
	check(t, vfs.WriteFile(disk, "named", []byte("lost"), 0o666))
	check(t, vfs.ReplaceFile(disk, "durable", []byte("kept"), 0o666))
	check(t, errors.Join(vfs.WriteFile(disk, "unnamed", nil, 0o666), disk.Remove("removed")))
	disk.Restart(vfstest.LoseAll)
	if diff := vfstest.ReadTree(t, root).Diff(vfstest.Tree{"removed": "kept", "named": "", "durable": "kept"}); diff != "" {
		t.Error(diff)
	}
}
