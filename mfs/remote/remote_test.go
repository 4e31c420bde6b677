package remote_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/pkg/sftp"

	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/remote"
	"github.com/weir/weir/mfs/remote/store"
	"github.com/weir/weir/mfs/vfs"
)

func connect(t *testing.T) *remote.FS {
	stores := remote.Over(context.Background(), vfs.OS, os.Getenv)
	t.Cleanup(stores.Disconnect)
	return stores
}

// send uploads a file, and does not publish it.
func (s *server) send(t *testing.T, stores *remote.FS, name, content string, mode mfs.Mode) *store.Upload {
	t.Helper()
	outputs := remote.NewOutputs(stores, nil, func() (string, error) { return t.TempDir(), nil })
	files, err := outputs.Create(mfs.Location{Path: s.url + "/" + name}, mode)
	check(t, err)
	_, err = io.WriteString(files[0], content)
	check(t, errors.Join(err, files[0].Close()))
	outputs.EndPhase()
	uploads, err := outputs.Send(func(*store.Upload) error { return nil })
	check(t, err)
	return uploads[0]
}

func (s *server) put(t *testing.T, name, content string) {
	t.Helper()
	stores := connect(t)
	defer stores.Disconnect()
	check(t, stores.Publish(s.send(t, stores, name, content, mfs.Replace)))
}

const missing = "(missing)"

func (s *server) get(t *testing.T, name string) string {
	t.Helper()
	stores := connect(t)
	defer stores.Disconnect()
	content, err := vfs.ReadFile(stores, s.url+"/"+name)
	if vfs.Missing(err) {
		return missing
	}
	check(t, err)
	return string(content)
}

func (s *server) expect(t *testing.T, name, want string) {
	t.Helper()
	if got := s.get(t, name); got != want {
		t.Fatalf("%s holds %d bytes, %.60q; want %d, %.60q", name, len(got), got, len(want), want)
	}
}

func (s *server) expectTidy(t *testing.T) {
	t.Helper()
	if left := s.unfinished(); len(left) > 0 {
		t.Fatalf("unfinished uploads are left: %q", left)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data) // it cannot fail
	return string(data)
}

func TestFilesComeBackAsTheyWent(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		for name, content := range map[string]string{"empty": "", "a b+c%20&é=#;~.dat": "odd\n", "several-parts": noise(33 << 20)} {
			s.put(t, name, content)
			s.expect(t, name, content)
		}
		s.expectTidy(t)
	})
}

func TestARangeFetchesOnlyItsBytes(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		content := noise(1 << 20)
		s.put(t, "a", content)
		s.relay.received.Store(0)
		f, err := connect(t).Open(s.url + "/a")
		check(t, err)
		for _, offset := range []int{0, 70_000, len(content) - 1000, len(content) - 10, len(content)} {
			got, want := make([]byte, 1000), content[offset:min(offset+1000, len(content))]
			n, err := f.ReadAt(got, int64(offset))
			if string(got[:n]) != want || (err == io.EOF) != (n < len(got)) {
				t.Errorf("at %d: %d bytes, %v", offset, n, err)
			}
		}
		if n := s.relay.received.Load(); n > 20_000 {
			t.Errorf("%d bytes were fetched", n)
		}
	})
}

func TestGlobs(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		for _, name := range []string{"b.dat", "a +.dat", ".hidden.dat", "c[1].txt", "c1.txt", "sub/d.dat"} {
			s.put(t, name, name)
		}
		for pattern, want := range map[string]string{
			"*.dat": "a +.dat,b.dat", "*": "a +.dat,b.dat,c1.txt,c[1].txt", "*/*.dat": "sub/d.dat", "s?b/d.dat": "sub/d.dat",
			"[!a].dat": "b.dat", "c[1].txt": "c[1].txt", "*.csv": "", "none/*": "",
		} {
			found, err := mfs.Expand(connect(t), []string{s.url + "/" + pattern})
			var names []string
			for _, loc := range found {
				names = append(names, strings.TrimPrefix(loc.URL, s.url+"/"))
			}
			if got := strings.Join(names, ","); got != want || vfs.Missing(err) != (want == "") {
				t.Errorf("%s gave %q, %v; want %q", pattern, got, err, want)
			}
		}
	})
}

func TestACutReadGoesOnAtItsOffset(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		content := noise(12 << 20)
		s.put(t, "a", content)
		// No connection lasts long enough to start again from the beginning.
		s.relay.cutAfter.Store(3 << 20)
		s.expect(t, "a", content)
		if s.relay.cuts.Load() < 3 {
			t.Error("the cuts did not outnumber the retries")
		}
	})
}

func TestACutUploadGoesOnAtItsOffset(t *testing.T) {
	s, content := startSFTP(t), noise(12<<20)
	s.relay.cutAfter.Store(3 << 20)
	s.put(t, "a", content)
	s.relay.cutAfter.Store(0)
	s.expect(t, "a", content)
}

func TestTwoVersionsAreNeverMixed(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		s.put(t, "a", noise(8<<20))
		s.relay.cutAfter.Store(3 << 20)
		f, err := connect(t).Open(s.url + "/a")
		check(t, err)
		defer f.Close()
		_, err = f.Read(make([]byte, 10))
		check(t, err)
		s.put(t, "a", "new")
		_, err = io.Copy(io.Discard, f)
		expectError(t, err, "changed while it was being read")
	})
}

func TestPublishingCanBeRepeated(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		s.put(t, "a", "same")
		stores := connect(t)
		u := s.send(t, stores, "a", "same", mfs.Replace)
		check(t, errors.Join(stores.Publish(u), stores.Publish(u), stores.Discard(u)))
		s.expect(t, "a", "same")
		s.put(t, "a", "a later job's")
		check(t, stores.Publish(u))
		s.expect(t, "a", "a later job's")
	})
}

func TestALostUploadIsNotTakenForPublished(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		s.put(t, "a", "old")
		stores := connect(t)
		u := s.send(t, stores, "a", "newer", mfs.Replace)
		check(t, errors.Join(stores.Discard(u), stores.Discard(u)))
		expectError(t, stores.Publish(u), "no longer on the server")
		s.expect(t, "a", "old")
	})
}

func TestCreateSparesAFileThatAppearsBeforeTheCommit(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		stores := connect(t)
		u := s.send(t, stores, "a", "ours", mfs.Create)
		s.put(t, "a", "theirs")
		expectError(t, stores.Publish(u), "another program has made it")
		s.expect(t, "a", "theirs")
	})
}

func TestAServerWithNoAtomicRename(t *testing.T) {
	check(t, sftp.SetSFTPExtensions())
	defer sftp.SetSFTPExtensions("hardlink@openssh.com", "posix-rename@openssh.com", "statvfs@openssh.com")
	s := startSFTP(t)
	s.put(t, "a", "old")
	s.put(t, "a", "newer")
	s.expect(t, "a", "newer")
	s.expectTidy(t)
}

func TestAReplacedFileKeepsItsPermissions(t *testing.T) {
	s := startSFTP(t)
	r, _ := mfs.ParseRemote(s.url + "/a")
	check(t, os.WriteFile("/"+r.Path, nil, 0o600))
	s.url = r.Root + "~"
	s.put(t, "a", "new")
	if info, err := os.Stat("/" + r.Path); err != nil || info.Mode() != 0o600 || info.Size() != 3 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestHostKeys(t *testing.T) {
	s := startSFTP(t)
	s.trust(t, newHostKey())
	_, err := connect(t).Stat(s.url + "/a")
	expectError(t, err, "the server's key has changed")

	check(t, os.Remove(os.Getenv("HOME")+"/.ssh/known_hosts"))
	for file, want := range map[string]string{"": "is not known", os.DevNull: "is not known", "absent": "the known hosts: open absent"} {
		t.Setenv("WEIR_SFTP_KNOWN_HOSTS", file)
		_, err = connect(t).Stat(s.url + "/a")
		expectError(t, err, want)
	}
}

func TestAKeyWithAPassphrase(t *testing.T) {
	s := startSFTP(t)
	t.Setenv(s.secretName, "")
	t.Setenv("WEIR_SFTP_KEY_127_0_0_1", os.Getenv("HOME")+"/key")
	_, err := connect(t).Stat(s.url + "/a")
	expectError(t, err, "set WEIR_SFTP_PASSPHRASE")
	t.Setenv("WEIR_SFTP_PASSPHRASE", passphrase)
	s.expect(t, "a", missing)
}

func TestASharedCredentialsFile(t *testing.T) {
	s, path := startS3(t), t.TempDir()+"/credentials"
	text := fmt.Sprintf("[default]\r\naws_access_key_id = other\r\n\r\n[feeds]\r\n# nightly\r\naws_access_key_id = %s\r\naws_secret_access_key=%s\r\n",
		os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv(s.secretName))
	check(t, os.WriteFile(path, []byte(text), 0o600))
	for name, value := range map[string]string{"AWS_ACCESS_KEY_ID": "", s.secretName: "", "AWS_SHARED_CREDENTIALS_FILE": path, "AWS_PROFILE": "feeds"} {
		t.Setenv(name, value)
	}
	s.put(t, "a", "new")
	s.expect(t, "a", "new")
}

func TestAnUploadIsSettledOnlyWhereItBegan(t *testing.T) {
	s := startS3(t)
	u := s.send(t, connect(t), "a", "new", mfs.Replace)
	t.Setenv("AWS_ENDPOINT_URL", os.Getenv("WEIR_S3"))
	expectError(t, connect(t).Publish(u), "the upload was begun at")
}
