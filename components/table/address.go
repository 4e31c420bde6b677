package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/mfs/vfs"
)

const (
	defaultLockTimeout = 60 // seconds
	connectTimeout     = 15 * time.Second
)

// address says where a database is. Its JSON, which the recovery file keeps, holds no secret.
type address struct {
	Scheme string `json:"scheme"`
	Host   string `json:"host,omitempty"`
	Port   string `json:"port,omitempty"`
	User   string `json:"user,omitempty"`
	// Name is the database's, or the path of its file.
	Name        string     `json:"name"`
	Options     url.Values `json:"options,omitempty"`
	LockTimeout int        `json:"lock_timeout"`
	// DBC is the path of the file that said all this, if one did.
	DBC string `json:"dbc,omitempty"`

	password string
}

func (a *address) dialect() dialect { return dialects[a.Scheme] }

// String names the database in messages.
func (a *address) String() string {
	if a.dialect().port() == "" {
		return a.Scheme + ":" + a.Name
	}
	u := url.URL{Scheme: a.Scheme, Host: net.JoinHostPort(a.Host, a.Port), Path: "/" + a.Name}
	if a.User != "" {
		u.User = url.User(a.User)
	}
	return u.String()
}

// identity is the same for the addresses that can share a connection.
func (a *address) identity() string {
	same := *a
	if same.Host == "localhost" {
		same.Host = "127.0.0.1"
	}
	return same.String() + "?" + a.Options.Encode()
}

func (a *address) connect(ctx context.Context, create bool) (conn, error) {
	c, err := a.dialect().connect(ctx, a, create)
	if err != nil {
		message := strings.Join(strings.Fields(err.Error()), " ")
		if a.password != "" {
			message = strings.ReplaceAll(message, a.password, "***")
		}
		return nil, fmt.Errorf("cannot connect to %s: %s", a, message)
	}
	return c, nil
}

// with runs some work on a connection of its own.
func (a *address) with(ctx context.Context, create bool, work func(conn) error) error {
	c, err := a.connect(ctx, create)
	if err != nil {
		return err
	}
	defer c.close()
	return work(c)
}

var dbSetting = components.Setting{Name: "db", Required: true, Help: "`sqlite:PATH`, `postgres://...`, `mysql://...` or a `.dbc` file."}

// addressIn reads the setting db. It is nil after a fault.
func addressIn(s *components.Settings) *address {
	v, _ := s.Value("db")
	var a *address
	var err error
	if isDBC(s.Text("db")) {
		a, err = readDBC(s.FS, components.CodePath(v), func(name string) (string, error) { return s.Loader.Parameter(name, v.Pos) })
	} else {
		a, err = parseURL(s.FS, v.Text)
	}
	s.Check("db", err)
	return a
}

func isDBC(written string) bool {
	return strings.HasSuffix(written, ".dbc") && !strings.Contains(written, "://")
}

func fromEnvironment(name string) (string, error) {
	if value, set := os.LookupEnv(name); set {
		return value, nil
	}
	return "", fmt.Errorf("%s is not set in the environment", name)
}

func newAddress(scheme string) *address {
	scheme = strings.ToLower(scheme)
	if scheme = cmp.Or(otherNames[scheme], scheme); dialects[scheme] == nil {
		return nil
	}
	return &address{Scheme: scheme, LockTimeout: defaultLockTimeout, Options: url.Values{}}
}

// parseURL never repeats the URL in an error, since it may hold a password.
func parseURL(fsys vfs.FS, written string) (*address, error) {
	scheme, rest, _ := strings.Cut(written, ":")
	a := newAddress(scheme)
	if a == nil {
		return nil, errors.New("a database is sqlite:PATH, postgres://USER@HOST/NAME, mysql://USER@HOST/NAME or a .dbc file")
	}
	rest = strings.TrimPrefix(rest, "//")
	if a.dialect().port() == "" {
		a.Name = rest
		return a.complete(fsys)
	}
	// A password that came from a parameter is not escaped, so may hold any of a URL's marks.
	options := len(rest)
	if at := strings.Index(rest, "password="); at > 0 && strings.ContainsAny(rest[at-1:at], "?&") {
		options = at
	}
	if at := strings.LastIndexByte(rest[:options], '@'); at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		a.User, a.password, rest = unescaped(user), unescaped(password), rest[at+1:]
	}
	u, err := url.Parse("//" + rest)
	if err != nil {
		return nil, fmt.Errorf("the URL is not of the form %s://USER:PASSWORD@HOST:PORT/NAME", a.Scheme)
	}
	a.Host, a.Port, a.Name = u.Hostname(), u.Port(), strings.TrimPrefix(u.Path, "/")
	for name, values := range u.Query() {
		if err := a.setOption(name, values[0]); err != nil {
			return nil, err
		}
	}
	return a.complete(fsys)
}

func unescaped(part string) string {
	if plain, err := url.PathUnescape(part); err == nil {
		return plain
	}
	return part
}

func (a *address) setOption(name, value string) (err error) {
	switch name {
	case "user":
		a.User = value
	case "password":
		a.password = value
	case "sslpassword":
		return errors.New("give sslpassword in the environment, as PGSSLPASSWORD")
	case "lock_timeout":
		if a.LockTimeout, err = strconv.Atoi(value); err != nil || a.LockTimeout < 1 || a.LockTimeout > 1e6 {
			return errors.New("lock_timeout is a number of seconds, from 1 to a million")
		}
	default:
		a.Options.Set(name, value)
	}
	return nil
}

func (a *address) complete(fsys vfs.FS) (*address, error) {
	if a.Name == "" || a.Name == ":memory:" {
		return nil, errors.New("the database needs a name, or for SQLite a file")
	}
	if port := a.dialect().port(); port != "" {
		a.Host, a.Port = cmp.Or(a.Host, "localhost"), cmp.Or(a.Port, port)
		return a, nil
	}
	path, err := fsys.RealPath(a.Name)
	if err != nil {
		path, err = filepath.Abs(a.Name) // its folder may be made before the job needs it
	}
	a.Name = path
	return a, err
}

// readDBC reads `key: value` lines. Keys that mean nothing here are passed over, as files made for other tools have many.
// Errors do not show lines, which may hold a password.
func readDBC(fsys vfs.FS, path string, parameter func(string) (string, error)) (*address, error) {
	content, err := vfs.ReadFile(fsys, path)
	if err != nil {
		return nil, err
	}
	given := map[string]string{}
	for number, line := range strings.Split(strings.TrimPrefix(string(content), "\ufeff"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, found := strings.Cut(line, ":")
		if !found {
			return nil, fmt.Errorf("%s:%d: expected `key: value`", path, number+1)
		}
		if given[strings.TrimSpace(name)], err = dbcValue(value, parameter); err != nil {
			return nil, fmt.Errorf("%s:%d: %v", path, number+1, err)
		}
	}
	a, err := dbcAddress(fsys, filepath.Dir(path), given)
	if err != nil {
		return nil, fmt.Errorf("%s: %v", path, err)
	}
	a.DBC, err = filepath.Abs(path)
	return a, err
}

// dbcValue drops a comment and quotes, and fills in each ${NAME}.
func dbcValue(written string, parameter func(string) (string, error)) (string, error) {
	if inside, quoted := strings.CutPrefix(strings.TrimSpace(written), `"`); quoted && strings.Contains(inside, `"`) {
		written, _, _ = strings.Cut(inside, `"`)
	} else {
		written, _, _ = strings.Cut(strings.ReplaceAll(written, "\t#", " #"), " #")
		written = strings.TrimSpace(written)
	}
	var filled strings.Builder
	for {
		before, rest, opened := strings.Cut(written, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			return filled.String() + written, nil
		}
		value, err := parameter(name)
		if d, isDiagnostic := errors.AsType[*diag.Diagnostic](err); isDiagnostic {
			return "", errors.New(d.Message)
		} else if err != nil {
			return "", err
		}
		filled.WriteString(before + value)
		written = after
	}
}

func dbcAddress(fsys vfs.FS, dir string, given map[string]string) (*address, error) {
	beside := func(path string) string {
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	a := newAddress(given["dbms"])
	switch {
	case a == nil:
		return nil, fmt.Errorf("dbms is %q, and Weir has sqlite, postgresql, mysql and mariadb", given["dbms"])
	case given["encrypted_password"] != "":
		return nil, errors.New("encrypted_password cannot be read: use password: ${NAME}, or password_file")
	}
	a.Host, _, _ = strings.Cut(cmp.Or(given["host"], given["db_nodes"]), " ")
	a.Port, a.Name, a.User, a.password = given["port"], given["db_name"], given["user"], given["password"]
	if a.dialect().port() == "" {
		a.Name = beside(a.Name)
	}
	if file := given["password_file"]; file != "" {
		content, err := vfs.ReadFile(fsys, beside(file))
		if err != nil {
			return nil, err
		}
		a.password = strings.TrimRight(string(content), "\r\n")
	}
	for _, name := range []string{"lock_timeout", "sslmode", "sslrootcert", "sslcert", "sslkey", "search_path", "tls", "socket"} {
		if given[name] == "" {
			continue
		}
		if err := a.setOption(name, given[name]); err != nil {
			return nil, err
		}
	}
	return a.complete(fsys)
}

// findPassword looks for what the recovery file does not hold: in the job's graph, or else in the .dbc file.
// Without either, the dialect's own variable of the environment may have it.
func (a *address) findPassword(graph []*components.Settings) {
	for _, s := range graph {
		if !s.Has("db") {
			continue
		}
		if other := addressIn(s); other != nil && other.identity() == a.identity() {
			a.password = other.password
			return
		}
	}
	if a.DBC != "" {
		// A name that only the graph defines need not be the password's.
		other, _ := readDBC(vfs.OS, a.DBC, func(name string) (string, error) { return os.Getenv(name), nil })
		if other != nil {
			a.password = other.password
		}
	}
}
