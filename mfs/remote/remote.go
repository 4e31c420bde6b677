// Package remote puts s3:// and sftp:// files behind the file system's interface.
//
// Reading is by ranges of one version of a file, and goes on at its offset
// after a cut. Writing goes to a local spool file, which later phases can read.
// A commit sends that to where no reader sees it, and publishes it after the commit point.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/remote/s3"
	"github.com/weir/weir/mfs/remote/sftp"
	"github.com/weir/weir/mfs/remote/store"
	"github.com/weir/weir/mfs/vfs"
)

// FS implements mfs.RemoteFS. It costs nothing until it is given a remote URL.
type FS struct {
	vfs.FS
	ctx    context.Context
	getenv func(string) string

	mu    sync.Mutex
	sites map[string]*site // by root
	// seen holds each file as it was first found. Only that version is read.
	seen map[string]store.Info
}

// site is a store, with the link that it retries through.
type site struct {
	store.Store
	link *store.Link
}

// Over adds the remote stores to a file system. Waiting for them ends with ctx.
func Over(ctx context.Context, local vfs.FS, getenv func(string) string) *FS {
	return &FS{FS: local, ctx: ctx, getenv: getenv, sites: map[string]*site{}, seen: map[string]store.Info{}}
}

// Forget lets files be found anew, as they are by now.
func (f *FS) Forget() {
	f.mu.Lock()
	defer f.mu.Unlock()
	clear(f.seen)
}

// Disconnect ends the connections, and forgets their failures. Later use makes new ones.
func (f *FS) Disconnect() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.sites {
		s.Close()
	}
	clear(f.sites)
	clear(f.seen)
}

func (f *FS) siteOf(url string) (*site, mfs.Remote, error) {
	r, err := mfs.ParseRemote(url)
	if err != nil {
		return nil, r, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if s := f.sites[r.Root]; s != nil {
		return s, r, nil
	}
	s := &site{}
	if s.link, err = store.NewLink(f.ctx, f.getenv); err != nil {
		return nil, r, err
	}
	if r.Scheme == "s3" {
		s.Store, err = s3.Open(s.link, r.Host)
	} else {
		s.Store, err = sftp.Open(s.link, r.User, r.Host)
	}
	if err != nil {
		return nil, r, fmt.Errorf("%s: %w", url, err)
	}
	f.sites[r.Root] = s
	return s, r, nil
}

// remember returns the first that was seen of a file.
func (f *FS) remember(url string, info store.Info) store.Info {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.seen[url].Version == "" && info.Version != "" {
		f.seen[url] = info
	}
	return f.seen[url]
}

func (f *FS) find(url string) (*site, store.Info, error) {
	s, r, err := f.siteOf(url)
	if err != nil {
		return nil, store.Info{}, err
	}
	info := f.remember(url, store.Info{})
	if info.Version != "" {
		return s, info, nil
	}
	if info, err = s.Stat(r.Path); errors.Is(err, fs.ErrNotExist) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return s, store.Info{}, fmt.Errorf("%s: %w", url, err)
	}
	return s, f.remember(url, info), nil
}

// Stat implements vfs.FS.
func (f *FS) Stat(name string) (fs.FileInfo, error) {
	if !mfs.IsRemote(name) {
		return f.FS.Stat(name)
	}
	_, info, err := f.find(name)
	if err != nil {
		return nil, err
	}
	return fileInfo{info}, nil
}

// Version returns what changes when a remote file does.
func Version(info fs.FileInfo) string {
	remote, _ := info.Sys().(store.Info)
	return remote.Version
}

// RealPath implements vfs.FS.
func (f *FS) RealPath(name string) (string, error) {
	if mfs.IsRemote(name) {
		return name, nil
	}
	return f.FS.RealPath(name)
}

// Open implements vfs.FS.
func (f *FS) Open(name string) (vfs.File, error) {
	if !mfs.IsRemote(name) {
		return f.FS.Open(name)
	}
	s, info, err := f.find(name)
	if err != nil {
		return nil, err
	}
	return &file{url: name, cursor: cursor{site: s, info: info, end: info.Size}}, nil
}
