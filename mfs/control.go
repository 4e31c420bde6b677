package mfs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/weir/weir/mfs/vfs"
)

// Control files and .mdir files are lists: a header line that ends in the
// version, a line for each partition, and a last line that shows the list is whole.
const (
	controlHeader   = "weir multifile "
	directoryHeader = "weir multidirectory "
	listVersion     = "1"
	listEnd         = "end"
	// mostListBytes keeps a data file that is taken for a list from being read whole.
	mostListBytes = 8 << 20
)

// AnySize stands in a control file for a partition that other programs may fill.
const AnySize = -1

func encodeList(header string, items []string) []byte {
	return []byte(header + listVersion + "\n" + strings.Join(items, "\n") + "\n" + listEnd + "\n")
}

func readHead(fsys vfs.FS, path string, n int64) (string, error) {
	f, err := fsys.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, n))
	return string(data), err
}

func readList[T any](fsys vfs.FS, path, header string, parse func(string) (T, error)) ([]T, error) {
	text, err := readHead(fsys, path, mostListBytes)
	if err != nil {
		return nil, err
	}
	kind := strings.Fields(header)[1]
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), "\n")
	version, found := strings.CutPrefix(lines[0], header)
	switch {
	case !found:
		return nil, fmt.Errorf("%s is not the control file of a %s, or is damaged", path, kind)
	case version != listVersion:
		return nil, fmt.Errorf("%s is a %s of version %.20q, and this Weir reads version %s", path, kind, version, listVersion)
	case len(lines) < 3 || lines[len(lines)-1] != listEnd:
		return nil, fmt.Errorf("the control file %s is damaged: it is cut short", path)
	}
	items := make([]T, len(lines)-2)
	for i := range items {
		if items[i], err = parse(lines[i+1]); err != nil {
			return nil, fmt.Errorf("the control file %s is damaged at line %d", path, i+2)
		}
	}
	return items, nil
}

func hasControlHeader(fsys vfs.FS, path string) bool {
	head, _ := readHead(fsys, path, int64(len(controlHeader)))
	return head == controlHeader
}

// Control returns the control file of a multifile whose partitions have these sizes.
func Control(sizes []int64) []byte {
	items := make([]string, len(sizes))
	for i, size := range sizes {
		if items[i] = strconv.FormatInt(size, 10); size == AnySize {
			items[i] = "any"
		}
	}
	return encodeList(controlHeader, items)
}

func parseSize(text string) (int64, error) {
	if text == "any" {
		return AnySize, nil
	}
	size, err := strconv.ParseUint(text, 10, 63)
	return int64(size), err
}

var errResized = errors.New("does not match")

// checkPartitions reports a changed size only if nothing worse is wrong.
func checkPartitions(fsys vfs.FS, loc Location) error {
	sizes, err := readList(fsys, loc.Path, controlHeader, parseSize)
	if err != nil {
		return err
	}
	if len(sizes) != len(loc.Partitions) {
		return fmt.Errorf("%s has %d partitions, but its multidirectory has %d: move multifiles with m_mv", loc.URL, len(sizes), len(loc.Partitions))
	}
	var resized error
	for i, path := range loc.Partitions {
		switch info, err := fsys.Stat(path); {
		case vfs.Missing(err):
			return fmt.Errorf("%s: partition %d is missing: %s", loc.URL, i, path)
		case err != nil:
			return fmt.Errorf("%s: partition %d: %w", loc.URL, i, err)
		case info.IsDir():
			return fmt.Errorf("%s: partition %d is a folder: %s", loc.URL, i, path)
		case sizes[i] != AnySize && sizes[i] != info.Size():
			resized = cmp.Or(resized, fmt.Errorf("%s: partition %d %w: %s has %d bytes, but was committed with %d\n  if it was changed on purpose, accept it with m_touch",
				loc.URL, i, errResized, path, info.Size(), sizes[i]))
		}
	}
	return resized
}
