package sftp

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/weir/weir/mfs/remote/store"
	"github.com/weir/weir/mfs/vfs"
)

func hidden(u *store.Upload) string { return vfs.Hidden(u.Path, u.Token) }

// Admit implements store.Store.
func (s *Server) Admit(u *store.Upload) error {
	folder, _ := path.Split(u.Path)
	info, err := store.IfPresent(s.Stat(folder))
	if err == nil && !info.Folder {
		return fmt.Errorf("no such folder: %s", onServer(folder))
	}
	return err
}

// Send implements store.Store with a hidden file beside the target. After a cut it goes on from the last whole window.
func (s *Server) Send(u *store.Upload, content *io.SectionReader, begun func() error) error {
	if err := begun(); err != nil {
		return err
	}
	buffer, sent := make([]byte, min(content.Size(), window)), int64(0)
	for u.Sent == "" {
		// A try that got further earns a fresh set of retries.
		before := sent
		err := s.retry(func(c *connection) error {
			err := c.fill(u, content, buffer, &sent)
			if err != nil && !isAnswer(err) && sent > before {
				_ = s.judge(c, err) // which drops a broken connection
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// fill writes the rest of the hidden file, and sets u.Sent once it is whole.
func (c *connection) fill(u *store.Upload, content *io.SectionReader, buffer []byte, sent *int64) error {
	flags := os.O_WRONLY
	if *sent == 0 {
		flags |= os.O_CREATE | os.O_TRUNC
	}
	f, err := c.OpenFile(onServer(hidden(u)), flags)
	if err != nil {
		return err
	}
	defer f.Close()
	if u.Before != "" && *sent == 0 {
		if old, err := c.Stat(onServer(u.Path)); err == nil {
			_ = f.Chmod(old.Mode().Perm()) // many servers keep no permissions
		}
	}
	for *sent < content.Size() {
		next := buffer[:min(int64(len(buffer)), content.Size()-*sent)]
		if n, err := content.ReadAt(next, *sent); n < len(next) {
			return verdict{err}
		}
		if _, err := f.WriteAt(next, *sent); err != nil {
			return err
		}
		*sent += int64(len(next))
	}
	if _, able := c.HasExtension("fsync@openssh.com"); able {
		if err := f.Sync(); err != nil {
			return err
		}
	}
	if err := f.Close(); err != nil {
		return err
	}
	info, err := c.stat(hidden(u))
	if err == nil && info.Size != content.Size() {
		return verdict{fmt.Errorf("the server has %d of the %d bytes that were sent", info.Size, content.Size())}
	}
	u.Sent = info.Version
	return err
}

// Publish implements store.Store.
func (s *Server) Publish(u *store.Upload) error {
	from, to := onServer(hidden(u)), onServer(u.Path)
	return s.retry(func(c *connection) error {
		now, err := store.IfPresent(c.stat(u.Path))
		if err != nil {
			return err
		}
		waiting, err := store.IfPresent(c.stat(hidden(u)))
		_, atomic := c.HasExtension("posix-rename@openssh.com")
		switch {
		case err != nil:
			return err
		case waiting.Version == "" && now.Version == u.Sent:
			return nil
		case waiting.Version == "":
			return verdict{u.Vanished(now.Version)}
		case u.Conflict(now.Version) != nil:
			return verdict{u.Conflict(now.Version)}
		case atomic && !u.Guarded:
			return c.PosixRename(from, to)
		case now.Version != "":
			// The protocol's own rename refuses to replace a file.
			if err := c.Remove(to); err != nil {
				return err
			}
		}
		return c.Rename(from, to)
	})
}

// Discard implements store.Store.
func (s *Server) Discard(u *store.Upload) error {
	err := s.retry(func(c *connection) error {
		// Looking first spares an error from a folder that is not writable.
		if _, err := c.stat(hidden(u)); err != nil {
			return err
		}
		return c.Remove(onServer(hidden(u)))
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
