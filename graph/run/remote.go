package run

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/weir/weir/components"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/remote"
	"github.com/weir/weir/mfs/remote/store"
	"github.com/weir/weir/mfs/vfs"
)

const uploadsKind = "remote files"

func init() {
	components.RegisterRecovery(uploadsKind, components.Recovery{
		Finish: func(p *components.Promise, _ func() []*components.Settings) error {
			return settleUploads(p, (*remote.FS).Publish)
		},
		Discard: func(p *components.Promise) error { return settleUploads(p, (*remote.FS).Discard) },
	})
}

// settleUploads has connections of its own, since it must work after the job has been told to stop.
func settleUploads(p *components.Promise, settle func(*remote.FS, *store.Upload) error) error {
	var all []*store.Upload
	if err := json.Unmarshal(p.Data, &all); err != nil {
		return err
	}
	stores := remote.Over(context.Background(), vfs.OS, os.Getenv)
	defer stores.Disconnect()
	for _, u := range all {
		if err := settle(stores, u); err != nil {
			return err
		}
	}
	return nil
}

func promiseOf(all ...*store.Upload) *components.Promise {
	p := &components.Promise{Kind: uploadsKind}
	for _, u := range all {
		p.Changes = append(p.Changes, u.URL)
	}
	p.Data, _ = json.Marshal(all) // it holds nothing that JSON lacks
	return p
}

// uploads is the remote outputs' part in one commit.
type uploads struct {
	job  *job
	sent []*store.Upload
}

func (u *uploads) Prepare() (_ *components.Promise, err error) {
	u.sent, err = u.job.outputs.Send(func(begun *store.Upload) error { return u.job.journal.Begun(promiseOf(begun)) })
	if len(u.sent) == 0 {
		return nil, err
	}
	return promiseOf(u.sent...), nil
}

func (u *uploads) Commit() error {
	for _, sent := range u.sent {
		if err := u.job.stores.Publish(sent); err != nil {
			return err
		}
	}
	return nil
}

// Close leaves the discarding to the journal, which alone knows whether a commit still needs the uploads.
func (*uploads) Close() error { return nil }

// remoteVersions returns the version of each remote file that a phase's URLs lead to now, which is the one that it will read.
func (j *job) remoteVersions(patterns []string) (map[string]string, error) {
	versions := map[string]string{}
	for _, pattern := range patterns {
		if !mfs.IsRemote(pattern) {
			continue
		}
		found, err := mfs.Find(j.stores, pattern)
		if err != nil {
			return nil, err
		}
		for _, loc := range found {
			if info, err := j.stores.Stat(loc.Path); err == nil && !info.IsDir() {
				versions[strconv.Quote(loc.Path)] = remote.Version(info)
			} else if err != nil && !vfs.Missing(err) {
				return nil, err
			}
		}
	}
	return versions, nil
}

// changedRemote is changedInput for remote files. Those that the job itself has written are not compared.
func (j *job) changedRemote(patterns []string, before map[string]string) (string, error) {
	now, err := j.remoteVersions(patterns)
	if err != nil {
		return "", err
	}
	own, either := j.journal.Irreversible(), maps.Clone(now)
	maps.Copy(either, before)
	for _, key := range slices.Sorted(maps.Keys(either)) {
		switch url, _ := strconv.Unquote(key); {
		case now[key] == before[key] || slices.Contains(own, url):
		case now[key] == "":
			return "its input " + url + " has gone since", nil
		case before[key] == "":
			return "its inputs have changed since: " + url + " is new", nil
		default:
			return "its input " + url + " has changed since", nil
		}
	}
	return "", nil
}

// reachStores lets the job read remote files, until the function that it returns is called.
func (j *job) reachStores(ctx context.Context) (disconnect func()) {
	j.stores = remote.Over(ctx, j.FS, os.Getenv)
	j.FS = j.stores
	return j.stores.Disconnect
}
