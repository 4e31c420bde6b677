package remote

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/remote/store"
	"github.com/weir/weir/mfs/vfs"
)

// Outputs implements mfs.Staging. It spools the remote files, and passes the others on.
type Outputs struct {
	local    mfs.Staging
	fs       *FS
	spoolDir func() (string, error)

	mu     sync.Mutex
	phase  int
	staged []*output
}

// output is a remote file that the next commit will change.
type output struct {
	store.Upload
	pieces []piece
}

// piece is a spool file.
type piece struct {
	path     string
	phase    int
	replaces bool
}

// NewOutputs returns a staging whose spool files go in the folders that spoolDir gives, which the caller removes.
func NewOutputs(fsys *FS, local mfs.Staging, spoolDir func() (string, error)) *Outputs {
	return &Outputs{local: local, fs: fsys, spoolDir: spoolDir}
}

// EndPhase lets later phases see what has been staged.
func (o *Outputs) EndPhase() { o.phase++ }

func (o *Outputs) find(url string) *output {
	if at := slices.IndexFunc(o.staged, func(out *output) bool { return out.URL == url }); at >= 0 {
		return o.staged[at]
	}
	return nil
}

// Create implements mfs.Staging.
func (o *Outputs) Create(loc mfs.Location, mode mfs.Mode) ([]vfs.File, error) {
	if !mfs.IsRemote(loc.Path) {
		return o.local.Create(loc, mode)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	out := o.find(loc.Path)
	switch {
	case out == nil:
		var err error
		if out, err = o.admit(loc.Path, mode); err != nil {
			return nil, err
		}
	case mode == mfs.Create:
		return nil, errExists
	case mode == mfs.Replace && out.pieces[len(out.pieces)-1].phase == o.phase:
		return nil, errors.New("it is written twice in one phase")
	}
	f, err := o.newSpool()
	if err != nil {
		return nil, err
	}
	if out.pieces == nil {
		o.staged = append(o.staged, out)
	}
	out.pieces = append(out.pieces, piece{f.Name(), o.phase, mode != mfs.Append})
	return []vfs.File{f}, nil
}

var errExists = errors.New("it already exists, and its mode is create")

// admit asks the server now, so that a job which cannot deliver fails before it does its work.
func (o *Outputs) admit(url string, mode mfs.Mode) (*output, error) {
	s, old, err := o.fs.find(url)
	if err != nil && (s == nil || !errors.Is(err, fs.ErrNotExist)) {
		// The writer names the file.
		return nil, errors.New(strings.TrimPrefix(err.Error(), url+": "))
	}
	r, _ := mfs.ParseRemote(url)
	switch {
	case old.Folder:
		return nil, fmt.Errorf("it %w", mfs.ErrFolder)
	case mode == mfs.Create && err == nil:
		return nil, errExists
	case mode == mfs.Append && r.Scheme == "sftp":
		return nil, errors.New("`mode: append` cannot be made exact over SFTP, which has no way to keep out another writer\n  write a new file for each run")
	}
	out := &output{Upload: store.Upload{URL: url, Path: r.Path, Token: rand.Text(), Before: old.Version, Guarded: mode != mfs.Replace}}
	return out, s.Admit(&out.Upload)
}

func (o *Outputs) newSpool() (vfs.File, error) {
	dir, err := o.spoolDir()
	if err != nil {
		return nil, err
	}
	return o.fs.OpenFile(filepath.Join(dir, "upload-"+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
}

// content returns the files that make up an output, as the phases before the given one left it.
func (out *output) content(phase int) (paths []string) {
	if out.Before != "" {
		paths = []string{out.URL}
	}
	for _, p := range out.pieces {
		if p.phase >= phase {
			break
		}
		if p.replaces {
			paths = nil
		}
		paths = append(paths, p.path)
	}
	return paths
}

// Current implements mfs.Staging.
func (o *Outputs) Current(path string) ([]string, error) {
	o.mu.Lock()
	out := o.find(path)
	if out != nil {
		defer o.mu.Unlock()
		return out.content(o.phase), nil
	}
	o.mu.Unlock()
	return o.local.Current(path)
}

// Expand implements mfs.Staging.
func (o *Outputs) Expand(urls []string) (all []mfs.Location, err error) {
	if !slices.ContainsFunc(urls, mfs.IsRemote) {
		return o.local.Expand(urls)
	}
	var staged []mfs.Location
	o.mu.Lock()
	for _, out := range o.staged {
		if out.pieces[0].phase < o.phase {
			staged = append(staged, mfs.Location{Path: out.URL})
		}
	}
	o.mu.Unlock()
	for _, url := range urls {
		var found []mfs.Location
		if mfs.IsRemote(url) {
			found, err = mfs.Expand(o.fs, []string{url}, staged...)
		} else {
			found, err = o.local.Expand([]string{url})
		}
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// Send transfers all that is staged, between phases, and returns the uploads to
// be published. It gives each to begun first, so that it can be discarded after a crash.
func (o *Outputs) Send(begun func(*store.Upload) error) (uploads []*store.Upload, err error) {
	staged := o.staged
	o.staged = nil
	for _, out := range staged {
		if err := o.send(out, begun); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", out.URL, err)
		}
		uploads = append(uploads, &out.Upload)
	}
	// This is the last moment at which a conflict fails the job cleanly.
	for _, u := range uploads {
		err := o.fs.act("write", u, func(s store.Store, u *store.Upload) error {
			now, err := store.IfPresent(s.Stat(u.Path))
			if err == nil {
				err, u.Before = u.Conflict(now.Version), now.Version
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return uploads, nil
}

func (o *Outputs) send(out *output, begun func(*store.Upload) error) error {
	s, _, err := o.fs.siteOf(out.URL)
	if err != nil {
		return err
	}
	whole, err := o.join(out.content(o.phase))
	if err != nil {
		return err
	}
	defer whole.Close()
	info, err := whole.Stat()
	if err != nil {
		return err
	}
	err = s.Send(&out.Upload, io.NewSectionReader(whole, 0, info.Size()), func() error { return begun(&out.Upload) })
	for _, p := range append(out.pieces, piece{path: whole.Name()}) {
		err = errors.Join(err, vfs.RemoveIfPresent(o.fs, p.path))
	}
	return err
}

// join opens a spool file that holds the content of several files.
func (o *Outputs) join(paths []string) (vfs.File, error) {
	if len(paths) == 1 {
		return o.fs.Open(paths[0])
	}
	whole, err := o.newSpool()
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		f, err := o.fs.Open(path)
		if err == nil {
			_, err = io.Copy(whole, f)
			f.Close()
		}
		if err != nil {
			return nil, errors.Join(err, whole.Close())
		}
	}
	return whole, nil
}

// Publish puts an upload in place. It can be repeated.
func (f *FS) Publish(u *store.Upload) error { return f.act("publish", u, store.Store.Publish) }

// Discard removes an upload, unless it has been published. It can be repeated.
func (f *FS) Discard(u *store.Upload) error {
	return f.act("remove the unfinished upload to", u, store.Store.Discard)
}

func (f *FS) act(verb string, u *store.Upload, action func(store.Store, *store.Upload) error) error {
	s, _, err := f.siteOf(u.URL)
	if err != nil {
		return fmt.Errorf("cannot %s %w", verb, err)
	}
	if err := action(s.Store, u); err != nil {
		return fmt.Errorf("cannot %s %s: %w", verb, u.URL, err)
	}
	return nil
}
