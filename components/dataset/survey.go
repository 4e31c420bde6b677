package dataset

import (
	"errors"
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/filebase"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

// survey says what some data sets will hold when a component's phase starts:
// what they hold now, changed by the writers of earlier phases. They need not exist.
func survey(b *components.Binding, urls []string) (components.Flow, error) {
	var writers []*output
	var coming []mfs.Location
	for _, c := range b.EarlierWriters() {
		if t, ok := c.(tee); ok {
			c = t.Component
		}
		if out, ok := c.(*output); ok {
			writers, coming = append(writers, out), append(coming, mfs.Location{Path: filebase.RealPath(b.FS, out.location)})
		}
	}
	var c contents
	defer c.close()
	for _, url := range urls {
		found, err := mfs.Find(b.FS, url, coming...)
		if errors.Is(err, mfs.ErrPlainFolder) {
			found, err = mfs.Find(b.FS, strings.TrimPrefix(url, "mfile:"), coming...) // its system may be yet to be made
		}
		if err != nil {
			return components.Flow{}, err
		}
		for _, loc := range found {
			own := slices.DeleteFunc(slices.Clone(writers), func(out *output) bool { return filebase.RealPath(b.FS, out.location) != filebase.RealPath(b.FS, loc) })
			if err := c.foresee(b.FS, loc, own); err != nil {
				return components.Flow{}, err
			}
		}
	}
	return c.flow()
}

// foresee adds the writes that a data set will hold once some writers have run.
func (c *contents) foresee(fsys vfs.FS, loc mfs.Location, writers []*output) error {
	keepsOld := true
	for i, out := range slices.Backward(writers) {
		if out.mode != mfs.Append {
			writers, keepsOld = writers[i:], false
			break
		}
	}
	if keepsOld {
		err := mfs.Check(fsys, loc)
		if err == nil {
			err = c.add(fsys, loc, func(path string) ([]string, error) { return []string{path}, nil })
		}
		if err != nil && !vfs.Missing(err) {
			return err
		}
	}
	for _, out := range writers {
		c.writes = append(c.writes, write{url: loc.URL, flow: out.flow})
	}
	return nil
}
