package sftp

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// settings reads the WEIR_SFTP_ variables for one host.
type settings struct {
	getenv func(string) string
	host   string
}

// get prefers the host's own variable, such as WEIR_SFTP_KEY_BANK_EXAMPLE for bank.example.
func (s settings) get(name string) string {
	suffix := strings.NewReplacer(".", "_", "-", "_", ":", "_").Replace(strings.ToUpper(s.host))
	return cmp.Or(s.getenv("WEIR_SFTP_"+name+"_"+suffix), s.getenv("WEIR_SFTP_"+name))
}

// usual returns those of some files in ~/.ssh that exist.
func (s settings) usual(names ...string) (paths []string) {
	for _, name := range names {
		path := filepath.Join(cmp.Or(s.getenv("HOME"), "/"), ".ssh", name)
		if _, err := os.Stat(path); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// credentials returns the ways to log in: those that are set or else, as ssh does, the user's own keys.
func (s settings) credentials() (methods []ssh.AuthMethod, err error) {
	password, paths := s.get("PASSWORD"), filepath.SplitList(s.get("KEY"))
	if password == "" && len(paths) == 0 {
		paths = s.usual("id_ed25519", "id_ecdsa", "id_rsa")
	}
	var keys []ssh.Signer
	for _, path := range paths {
		if key, failure := s.readKey(path); failure == nil {
			keys = append(keys, key)
		} else {
			err = errors.Join(err, fmt.Errorf("the key file %s: %v", path, failure))
		}
	}
	if keys != nil {
		methods = append(methods, ssh.PublicKeys(keys...))
	} else if err != nil {
		return nil, err
	}
	if password != "" {
		// Many servers take a password only as the answer to a prompt.
		prompted := func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{password}, len(questions)), nil
		}
		methods = append(methods, ssh.Password(password), ssh.KeyboardInteractive(prompted))
	}
	if methods == nil {
		return nil, errors.New("no SFTP credentials: set WEIR_SFTP_KEY to a private key file, or set WEIR_SFTP_PASSWORD")
	}
	return methods, nil
}

func (s settings) readKey(path string) (ssh.Signer, error) {
	text, err := os.ReadFile(path)
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		return nil, failure.Err
	}
	key, err := ssh.ParsePrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); !locked {
		return key, err
	}
	if s.get("PASSPHRASE") == "" {
		return nil, errors.New("it needs a passphrase: set WEIR_SFTP_PASSPHRASE")
	}
	return ssh.ParsePrivateKeyWithPassphrase(text, []byte(s.get("PASSPHRASE")))
}

// untrusted is the failure of a host-key check.
type untrusted struct{ error }

// trust makes a login accept only the host keys that known_hosts lists for an address. Nothing turns this off.
func (s settings) trust(login *ssh.ClientConfig, address string) error {
	files := filepath.SplitList(s.get("KNOWN_HOSTS"))
	if len(files) == 0 {
		files = s.usual("known_hosts")
		const systemWide = "/etc/ssh/ssh_known_hosts"
		if _, err := os.Stat(systemWide); err == nil {
			files = append(files, systemWide)
		}
	}
	check, err := knownhosts.New(files...)
	if err != nil {
		return fmt.Errorf("the known hosts: %v", err)
	}
	// Only the error for a key that matches nothing tells which keys are listed.
	nobody, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	listed, ok := errors.AsType[*knownhosts.KeyError](check(address, &net.TCPAddr{}, nobody))
	if !ok || len(listed.Want) == 0 {
		return fmt.Errorf("the host key of %s is not known\n  get it with ssh-keyscan, check it with the server's owner, and add it to %s",
			knownhosts.Normalize(address), cmp.Or(strings.Join(files, " or "), "~/.ssh/known_hosts"))
	}
	login.HostKeyAlgorithms = algorithmsFor(listed.Want)
	login.HostKeyCallback = func(host string, remote net.Addr, key ssh.PublicKey) error {
		if err := check(host, remote, key); err != nil {
			return untrusted{fmt.Errorf("the host key of %s, %s, is not the one that %s:%d trusts (%v)\n  the server's key has changed, or this is another server",
				address, ssh.FingerprintSHA256(key), listed.Want[0].Filename, listed.Want[0].Line, err)}
		}
		return nil
	}
	return nil
}

// algorithmsFor puts first the kinds of key that are listed, so that a server with several shows one that can be checked.
func algorithmsFor(listed []knownhosts.KnownKey) (algorithms []string) {
	supported := ssh.SupportedAlgorithms().HostKeys
	for _, known := range listed {
		text, _ := os.ReadFile(known.Filename) // it has just been read
		lines := strings.Split(string(text), "\n")
		switch {
		case known.Line <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[known.Line-1]), "@cert-authority"):
			algorithms = append(algorithms, slices.DeleteFunc(slices.Clone(supported), func(name string) bool { return !strings.Contains(name, "-cert-") })...)
		case known.Key.Type() == ssh.KeyAlgoRSA:
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA)
		default:
			algorithms = append(algorithms, known.Key.Type())
		}
	}
	return append(algorithms, supported...)
}
