// Package ui serves a sandbox to a browser: its graphs, code, data and runs.
//
// The page is the files in the folder page, as they are. It keeps unsaved text
// itself and sends it with each call, so the server remembers only the jobs that it started.
package ui

import (
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/components"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/draw"
	"github.com/weir/weir/mfs/vfs"
	"github.com/weir/weir/sandbox"
)

//go:embed page
var page embed.FS

// Options say what to serve.
type Options struct {
	// Dir is the sandbox, or a folder in it. With no sandbox above it, it is served itself.
	Dir string
	// Port is 0 for any that is free.
	Port    int
	Catalog []*components.Descriptor
	// Check compiles a file that is not a graph, as `weir check` does.
	Check func(path string, opts graph.Options) error
}

// Server is the browser view of one sandbox.
type Server struct {
	opts     Options
	folder   *folder
	token    string
	listener net.Listener
	http     *http.Server

	// saving makes comparing a file and replacing it one step.
	saving sync.Mutex
	jobs   jobs
}

// Listen opens a port on the loopback address.
func Listen(opts Options) (*Server, error) {
	dir := opts.Dir
	if found, err := sandbox.Find(vfs.OS, dir, os.LookupEnv); err != nil {
		return nil, err
	} else if _, err := os.Stat(dir); err == nil && found != nil {
		dir = found.Dir
	}
	folder, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(opts.Port))
	if err != nil {
		return nil, errors.Join(err, folder.root.Close())
	}
	s := &Server{opts: opts, folder: folder, token: rand.Text(), listener: listener, jobs: jobs{dir: folder.dir, latest: map[string]*job{}}}
	s.http = &http.Server{Handler: s.guard(s.routes()), ReadHeaderTimeout: 10 * time.Second}
	return s, nil
}

// Dir returns the folder that is served.
func (s *Server) Dir() string { return s.folder.dir }

// URL opens the page. The token is in its fragment, which a browser puts in no request and no Referer.
func (s *Server) URL() string { return fmt.Sprintf("http://%s/#token=%s", s.listener.Addr(), s.token) }

// Serve answers until Close.
func (s *Server) Serve() error { return s.http.Serve(s.listener) }

// Close stops serving, and stops the jobs that the page started. It waits for them to roll back.
func (s *Server) Close() error {
	return errors.Join(s.http.Close(), s.jobs.close(), s.folder.root.Close())
}

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// guard refuses other sites, including one whose name has been pointed at this machine.
func (s *Server) guard(next http.Handler) http.Handler {
	port := ":" + strconv.Itoa(s.listener.Addr().(*net.TCPAddr).Port)
	hosts := []string{"127.0.0.1" + port, "localhost" + port}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "Cache-Control": "no-store",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		origin := r.Header.Get("Origin")
		switch {
		case !slices.Contains(hosts, r.Host):
			http.Error(w, "weir ui answers only as "+strings.Join(hosts, " or "), http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "weir ui answers only its own page", http.StatusForbidden)
		case strings.HasPrefix(r.URL.Path, "/api/") && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1:
			http.Error(w, "Open the address that weir ui printed: it holds the token.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	files, _ := fs.Sub(page, "page") // the name is valid
	mux.Handle("GET /", http.FileServerFS(files))
	mux.HandleFunc("GET /picture.css", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/css")
		io.WriteString(w, draw.Style)
	})
	for name, answer := range map[string]func(*call) (any, error){
		"files": s.listFiles, "read": s.readCode, "save": s.saveCode, "rewrite": s.rewriteSetting, "check": s.checkCode, "graph": s.describeGraph,
		"records": s.readRecords, "bytes": s.readBytes,
		"run": s.startJob, "stop": s.stopJob, "rollback": s.rollBackJob, "job": s.describeJob, "watched": s.readWatched,
		"history": s.listRuns, "log": s.readLog, "rejects": s.readRejects,
	} {
		mux.HandleFunc("POST /api/"+name, func(w http.ResponseWriter, r *http.Request) { s.handle(w, r, answer) })
	}
	return mux
}

// call is what the page asks. Each answer uses a few of the fields. Paths start at the sandbox.
type call struct {
	Path   string
	Params map[string]string
	// Drafts holds the unsaved text of files, by path.
	Drafts        map[string]string
	Text, Version string

	Subgraph, Component, Setting, Value string

	Format string
	Header bool
	Start  int64

	Watch     []string
	Run, Port string

	request *http.Request
	view    *view
}

const largestCall = 64 << 20

func (s *Server) handle(w http.ResponseWriter, r *http.Request, answer func(*call) (any, error)) {
	defer func() {
		if fault := recover(); fault != nil {
			fmt.Fprintf(os.Stderr, "weir: internal fault: %v\n%s", fault, debug.Stack())
			http.Error(w, "That met a fault in Weir itself. weir ui has printed the details.", http.StatusInternalServerError)
		}
	}()
	c := &call{request: r}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, largestCall)).Decode(c); err != nil {
		http.Error(w, "the request cannot be read: "+err.Error(), http.StatusBadRequest)
		return
	}
	c.Start, c.view = max(c.Start, 0), s.folder.newView(c.Drafts)
	result, err := answer(c)
	if err != nil {
		http.Error(w, c.view.explain(err), statusOf(err))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(result) // fails only if the page has gone
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errOutside), errors.Is(err, errSecret):
		return http.StatusForbidden
	case errors.Is(err, errChanged):
		return http.StatusConflict
	}
	return http.StatusUnprocessableEntity
}
