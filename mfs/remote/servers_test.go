package remote_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// server is a store on loopback, behind a relay that can cut connections.
type server struct {
	// url leads to an empty folder, which has a folder named sub.
	url   string
	relay *relay
	// secretName is the variable that holds the secret.
	secretName string
	// unfinished lists the uploads that are neither published nor removed.
	unfinished func() []string
}

// onBoth runs a test against each kind of server.
func onBoth(t *testing.T, test func(*testing.T, *server)) {
	t.Run("s3", func(t *testing.T) { test(t, startS3(t)) })
	t.Run("sftp", func(t *testing.T) { test(t, startSFTP(t)) })
}

// isolate hides the user's own credentials and endpoints.
func isolate(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "WEIR_SFTP_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_ENDPOINT_URL", "http://"+listen(t, func(net.Conn) {}).Addr().String())
	t.Setenv("WEIR_REMOTE_RETRIES", "2")
}

func listen(t *testing.T, serve func(net.Conn)) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener
}

// relay passes connections on.
type relay struct {
	net.Listener
	// cutAfter, if it is not 0, is how many bytes a connection may carry in one direction.
	cutAfter atomic.Int64
	// cutIn counts down the server's answers, and the connection is cut in place of the last.
	cutIn          atomic.Int64
	cuts, received atomic.Int64
}

func startRelay(t *testing.T, target string) *relay {
	r := &relay{}
	r.Listener = listen(t, func(client net.Conn) {
		server, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		go r.pass(server, client, false)
		r.pass(client, server, true)
	})
	return r
}

func (r *relay) pass(to, from net.Conn, answers bool) {
	defer to.Close()
	defer from.Close()
	buffer := make([]byte, 32<<10)
	for carried := int64(0); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		carried += int64(n)
		if limit := r.cutAfter.Load(); limit > 0 && carried > limit || answers && r.cutIn.Add(-1) == 0 {
			r.cuts.Add(1)
			return
		}
		if answers {
			r.received.Add(int64(n))
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// startS3 uses the server that .ci/with-s3 starts, through a proxy that keeps count of the uploads.
func startS3(t *testing.T) *server {
	if os.Getenv("WEIR_S3") == "" {
		t.Skip("no S3 server: run the tests under .ci/with-s3")
	}
	target, err := url.Parse(os.Getenv("WEIR_S3"))
	check(t, err)
	if !net.ParseIP(target.Hostname()).IsLoopback() {
		t.Fatal("WEIR_S3 must be a loopback address")
	}
	var mu sync.Mutex
	open := map[string]bool{}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		ErrorLog: log.New(io.Discard, "", 0),
		Rewrite:  func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host },
		ModifyResponse: func(answer *http.Response) error {
			mu.Lock()
			defer mu.Unlock()
			switch method, query := answer.Request.Method, answer.Request.URL.Query(); {
			case answer.StatusCode/100 != 2:
			case query.Has("uploads"):
				text, _ := io.ReadAll(answer.Body)
				var started struct {
					ID string `xml:"UploadId"`
				}
				err := xml.Unmarshal(text, &started)
				open[started.ID], answer.Body = false, io.NopCloser(bytes.NewReader(text))
				return err
			case method == http.MethodPut:
				open[query.Get("uploadId")] = true
			case method == http.MethodPost, method == http.MethodDelete:
				delete(open, query.Get("uploadId"))
			}
			return nil
		},
	})
	t.Cleanup(proxy.Close)
	isolate(t)
	s := &server{url: "s3://weir/" + rand.Text(), relay: startRelay(t, proxy.Listener.Addr().String()), secretName: "AWS_SECRET_ACCESS_KEY"}
	s.unfinished = func() []string {
		mu.Lock()
		defer mu.Unlock()
		// An upload whose ID never reached the recovery file stays, but has no parts.
		return slices.DeleteFunc(slices.Collect(maps.Keys(open)), func(id string) bool { return !open[id] })
	}
	t.Setenv("AWS_ENDPOINT_URL", "http://"+s.relay.Addr().String())
	t.Setenv("AWS_ACCESS_KEY_ID", os.Getenv("WEIR_S3_KEY_ID"))
	t.Setenv(s.secretName, os.Getenv("WEIR_S3_SECRET"))
	return s
}

const passphrase = "open sesame"

// startSFTP serves a new folder to whoever has the password, or the key in ~/key. It has two host keys, and one is known.
func startSFTP(t *testing.T) *server {
	isolate(t)
	home, folder, password := os.Getenv("HOME"), t.TempDir(), rand.Text()
	_, userKey, _ := ed25519.GenerateKey(nil)
	user, _ := ssh.NewSignerFromKey(userKey)
	config := &ssh.ServerConfig{
		PasswordCallback: func(_ ssh.ConnMetadata, given []byte) (*ssh.Permissions, error) {
			return admitIf(string(given) == password)
		},
		PublicKeyCallback: func(_ ssh.ConnMetadata, given ssh.PublicKey) (*ssh.Permissions, error) {
			return admitIf(bytes.Equal(given.Marshal(), user.PublicKey().Marshal()))
		},
	}
	unlistedKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	unlisted, _ := ssh.NewSignerFromKey(unlistedKey)
	listed := newHostKey()
	config.AddHostKey(unlisted)
	config.AddHostKey(listed)
	listener := listen(t, func(conn net.Conn) { serveSFTP(conn, config, folder) })

	s := &server{relay: startRelay(t, listener.Addr().String()), secretName: "WEIR_SFTP_PASSWORD"}
	s.url = "sftp://feeds@" + s.relay.Addr().String() + folder
	s.unfinished = func() (hidden []string) {
		check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && strings.Contains(entry.Name(), ".weir-") {
				hidden = append(hidden, path)
			}
			return err
		}))
		return hidden
	}
	check(t, errors.Join(os.Mkdir(folder+"/sub", 0o700), os.Mkdir(home+"/.ssh", 0o700)))
	s.trust(t, listed)
	block, err := ssh.MarshalPrivateKey(userKey, "")
	if strings.Contains(t.Name(), "Passphrase") { // which takes long to apply
		block, err = ssh.MarshalPrivateKeyWithPassphrase(userKey, "", []byte(passphrase))
	}
	check(t, errors.Join(err, os.WriteFile(home+"/key", pem.EncodeToMemory(block), 0o600)))
	t.Setenv(s.secretName, password)
	return s
}

func admitIf(right bool) (*ssh.Permissions, error) {
	if !right {
		return nil, fs.ErrPermission
	}
	return nil, nil
}

func newHostKey() ssh.Signer {
	_, key, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(key)
	return signer
}

func (s *server) trust(t *testing.T, key ssh.Signer) {
	line := knownhosts.Line([]string{s.relay.Addr().String()}, key.PublicKey())
	check(t, os.WriteFile(os.Getenv("HOME")+"/.ssh/known_hosts", []byte(line+"\n"), 0o600))
}

func serveSFTP(conn net.Conn, config *ssh.ServerConfig, home string) {
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		channel, requests, err := offer.Accept()
		if err != nil {
			return
		}
		go func() {
			for r := range requests {
				_ = r.Reply(r.Type == "subsystem", nil) // a cut connection ends Serve too
			}
		}()
		if server, err := sftp.NewServer(channel, sftp.WithServerWorkingDirectory(home)); err == nil {
			_ = server.Serve() // until the client hangs up
		}
	}
}
