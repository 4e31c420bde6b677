// Package sftp is the store behind sftp:// URLs.
package sftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"
	"sync"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/weir/weir/mfs/remote/store"
)

// window is how much is asked for, or sent, before waiting for the server.
const window = 2 << 20

// Server implements store.Store.
type Server struct {
	link    *store.Link
	address string
	login   ssh.ClientConfig

	mu      sync.Mutex
	current *connection
	// refusal is kept because asking again with a wrong password can lock an account.
	refusal error
}

type connection struct {
	*sftp.Client
	hangUp func()
}

// Open reads the credentials and the known keys for a host, which may have a port.
func Open(link *store.Link, user, host string) (s *Server, err error) {
	s = &Server{link: link, address: strings.ToLower(host)}
	if _, _, err := net.SplitHostPort(host); err != nil {
		s.address += ":22"
	}
	given := settings{getenv: link.Getenv}
	given.host, _, _ = net.SplitHostPort(s.address)
	if s.login.User = cmp.Or(user, link.Getenv("USER"), link.Getenv("LOGNAME")); s.login.User == "" {
		return nil, errors.New("name the user, as in sftp://USER@HOST/PATH")
	}
	if s.login.Auth, err = given.credentials(); err != nil {
		return nil, err
	}
	return s, given.trust(&s.login, s.address)
}

// Close implements store.Store.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		s.current.hangUp()
		s.current = nil
	}
}

func (s *Server) connect() (*connection, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil || s.refusal != nil {
		return s.current, s.refusal
	}
	conn, err := s.link.Dial(s.link.Context, "tcp", s.address)
	if err != nil {
		return nil, store.Transient(fmt.Errorf("cannot reach the SFTP server %s: %v", s.address, err))
	}
	stop := context.AfterFunc(s.link.Context, func() { conn.Close() })
	c := &connection{hangUp: func() { stop(); conn.Close() }}
	secure, channels, requests, err := ssh.NewClientConn(conn, s.address, &s.login)
	if err == nil {
		c.Client, err = sftp.NewClient(ssh.NewClient(secure, channels, requests), sftp.UseConcurrentWrites(true))
	}
	if err == nil {
		s.current = c
		return c, nil
	}
	c.hangUp()
	if failure, ok := errors.AsType[untrusted](err); ok {
		s.refusal = failure
	} else if _, broken := errors.AsType[*net.OpError](err); broken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, s.cut(err)
	} else if secure == nil {
		s.refusal = fmt.Errorf("cannot log in to the SFTP server %s as %s: %v", s.address, s.login.User, err)
	} else {
		return nil, store.Transient(fmt.Errorf("cannot start SFTP on %s: %v", s.address, err))
	}
	return nil, s.refusal
}

func (s *Server) cut(err error) error {
	return store.Transient(fmt.Errorf("the connection to the SFTP server %s was cut: %v", s.address, err))
}

// verdict is a failure that this package has decided on, which says nothing against the connection.
type verdict struct{ error }

func isAnswer(err error) bool {
	_, isStatus := errors.AsType[*sftp.StatusError](err)
	return isStatus || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

// judge passes on the server's own answers. After any other failure it drops the connection, for a retry to make anew.
func (s *Server) judge(c *connection, err error) error {
	if own, ok := errors.AsType[verdict](err); ok {
		return own.error
	}
	if err == nil || isAnswer(err) {
		return err
	}
	c.hangUp()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == c {
		s.current = nil
	}
	return s.cut(err)
}

func (s *Server) retry(step func(*connection) error) error {
	return s.link.Retry(func() error {
		c, err := s.connect()
		if err != nil {
			return err
		}
		return s.judge(c, step(c))
	})
}

// onServer turns a URL's path into the server's. It is absolute, unless it starts with ~/.
func onServer(path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		return "./" + rest
	}
	return "/" + path
}

func describe(path string, info fs.FileInfo) store.Info {
	return store.Info{Path: path, Size: info.Size(), Modified: info.ModTime(), Folder: info.IsDir(),
		Version: fmt.Sprintf("%d@%d", info.Size(), info.ModTime().Unix())}
}

func (c *connection) stat(path string) (store.Info, error) {
	info, err := c.Stat(onServer(path))
	if err != nil {
		return store.Info{}, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return store.Info{}, verdict{errors.New("it is not a regular file")}
	}
	return describe(path, info), nil
}

// Stat implements store.Store.
func (s *Server) Stat(path string) (info store.Info, err error) {
	err = s.retry(func(c *connection) error {
		info, err = c.stat(path)
		return err
	})
	return info, err
}

// List implements store.Store.
func (s *Server) List(folder, prefix string) (infos []store.Info, err error) {
	err = s.retry(func(c *connection) error {
		infos = nil
		// The library takes a connection that closes under a request for the end of the listing, so another must follow.
		entries, err := c.ReadDir(onServer(folder))
		if err == nil {
			_, err = c.Getwd()
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), prefix) {
				continue
			}
			path := folder + entry.Name()
			if entry.Mode()&fs.ModeSymlink != 0 {
				if target, err := c.Stat(onServer(path)); err == nil {
					entry = target
				} else if !isAnswer(err) {
					return err
				}
			}
			// It has no version, since a server may list a file with a coarser time than it gives for that file alone.
			infos = append(infos, store.Info{Path: path, Folder: entry.IsDir()})
		}
		return nil
	})
	return infos, err
}

// Read implements store.Store.
func (s *Server) Read(file store.Info, offset, length int64) (io.ReadCloser, error) {
	c, err := s.connect()
	if err != nil {
		return nil, err
	}
	d := &download{server: s, connection: c, info: file, at: offset, end: offset + length}
	if d.file, err = c.Open(onServer(file.Path)); errors.Is(err, fs.ErrNotExist) {
		return nil, store.ErrChanged
	} else if err != nil {
		return nil, s.judge(c, err)
	}
	if err := d.checkVersion(); err != nil {
		d.Close()
		return nil, s.judge(c, err)
	}
	d.buffer = make([]byte, min(length, window))
	return d, nil
}

// download reads a window at a time, so that many requests are under way together.
type download struct {
	server         *Server
	connection     *connection
	file           *sftp.File
	info           store.Info
	at, end        int64
	buffer, unread []byte
}

func (d *download) checkVersion() error {
	now, err := d.file.Stat()
	if err == nil && describe("", now).Version != d.info.Version {
		return verdict{store.ErrChanged}
	}
	return err
}

func (d *download) Read(p []byte) (int, error) {
	if len(d.unread) == 0 {
		next := d.buffer[:min(int64(len(d.buffer)), d.end-d.at)]
		n, err := d.file.ReadAt(next, d.at)
		if n == len(next) {
			err = nil
		}
		// The last bytes are given out only if the file is still as it was.
		if d.at += int64(n); d.at == d.end || err == io.EOF {
			err = cmp.Or(d.checkVersion(), err)
		}
		if err != nil {
			return 0, d.server.judge(d.connection, err)
		}
		d.unread = next
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

func (d *download) Close() error { return d.file.Close() }
