// Package store is the contract of a remote store, and the network habits that all stores share.
package store

import (
	"errors"
	"io"
	"io/fs"
	"time"
)

// Store is one bucket or one account on a server. It is safe for concurrent
// use, and connects when it is first asked something. All but Read retry by themselves.
type Store interface {
	// Stat returns an fs.ErrNotExist if there is no such file.
	Stat(path string) (Info, error)
	// List returns what is directly in a folder, which is "" or ends in a slash.
	// It may leave out names that lack the prefix. A missing folder is empty.
	List(folder, prefix string) ([]Info, error)
	// Read opens a range of a file. It, or the reader, fails with ErrChanged if the file has another version by now.
	Read(file Info, offset, length int64) (io.ReadCloser, error)

	// Admit returns why the upload cannot be made, if that is known before there is any content.
	Admit(u *Upload) error
	// Send transfers the content to where no reader sees it, and completes u.
	// It calls begun as soon as u tells Discard what to remove.
	Send(u *Upload, content *io.SectionReader, begun func() error) error
	// Publish puts what was sent in place. It and Discard can be repeated, by any process.
	Publish(u *Upload) error
	// Discard removes what was sent and not published.
	Discard(u *Upload) error

	Close()
}

// Info describes a file or a folder.
type Info struct {
	Path     string
	Size     int64
	Modified time.Time
	// Version differs after a change. It is "" where there is no file, and may be in a listing.
	Version string
	Folder  bool
}

// Upload is new content on its way to a file. The recovery file keeps it, so it is a stored format and holds no secret.
type Upload struct {
	URL  string `json:"url"`
	Path string `json:"path"`
	// Token is random, and tells this upload from any other.
	Token string `json:"token"`
	// Before is the version that is replaced. With Guarded, no other may be.
	Before  string `json:"before,omitempty"`
	Guarded bool   `json:"guarded,omitempty"`

	// Endpoint, ID and Parts describe a multipart upload.
	Endpoint string   `json:"endpoint,omitempty"`
	ID       string   `json:"id,omitempty"`
	Parts    []string `json:"parts,omitempty"`
	// Sent is the version of a hidden file, which a rename keeps.
	Sent string `json:"sent,omitempty"`
}

// ErrChanged says that a file is no longer the one whose reading began.
var ErrChanged = errors.New("the file changed while it was being read")

// Conflict returns why the upload must not replace the version that is there now, or nil.
func (u *Upload) Conflict(now string) error {
	switch {
	case !u.Guarded || now == u.Before:
		return nil
	case u.Before == "":
		return errors.New("another program has made it since the job began to write it")
	}
	return errors.New("another program has changed it since the job began to append to it")
}

// Vanished explains an upload that is no longer waiting, and is not the file
// now there. If the file has changed, the upload was published and then replaced.
func (u *Upload) Vanished(now string) error {
	if now != u.Before {
		return nil
	}
	return errors.New("its new content is no longer on the server: either the upload was removed, or the file was published and has been taken away\n" +
		"  find out which; removing the job's recovery file makes it start afresh")
}

// IfPresent turns the result of Stat for a missing file into an empty Info.
func IfPresent(info Info, err error) (Info, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return Info{}, nil
	}
	return info, err
}
