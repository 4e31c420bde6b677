package ui

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
	"github.com/weir/weir/sandbox"
	"github.com/weir/weir/xfr"
)

// view is the file system in which one call compiles. It shows unsaved text in
// place of files, and opens only what is in the sandbox or one of its common sandboxes.
// The compiler may read secrets, so whatever it says goes through faults, explain or hide.
type view struct {
	vfs.FS
	folder *folder
	drafts map[string]string
	homes  []string
	// secrets holds the values of the overrides, the longest first.
	secrets []string
}

// shortestSecret keeps a value such as 1 from being blanked out of every message.
const shortestSecret = 4

func (f *folder) newView(drafts map[string]string) *view {
	v := &view{FS: vfs.OS, folder: f, drafts: drafts, homes: []string{f.dir}}
	// If the sandbox cannot be read, compiling says why.
	if found, _ := sandbox.Find(vfs.OS, f.dir, os.LookupEnv); found != nil {
		for _, d := range found.Definitions {
			if home, err := vfs.OS.RealPath(d.Home); err == nil && !slices.Contains(v.homes, home) {
				v.homes = append(v.homes, home)
			}
			if isSecret(filepath.Base(d.Value.Name)) && len(d.Value.Text) >= shortestSecret {
				v.secrets = append(v.secrets, d.Value.Text)
			}
		}
	}
	slices.SortFunc(v.secrets, func(a, b string) int { return len(b) - len(a) })
	return v
}

func (v *view) options(given map[string]string) graph.Options {
	return graph.Options{Given: given, Eval: xfr.EvalText, FS: v}
}

func (v *view) Open(name string) (vfs.File, error) { return v.OpenFile(name, os.O_RDONLY, 0) }

func (v *view) OpenFile(name string, flag int, _ fs.FileMode) (vfs.File, error) {
	real, err := v.RealPath(name)
	if err == nil {
		_, err = os.Stat(real)
	}
	switch {
	case err != nil:
		return nil, err
	case flag&(os.O_WRONLY|os.O_RDWR) != 0:
		return nil, &fs.PathError{Op: "write", Path: name, Err: fs.ErrPermission}
	case !v.mayRead(real):
		return nil, &fs.PathError{Op: "open", Path: name, Err: errOutside}
	}
	file, _, err := regular(os.OpenFile(real, readWithoutWaiting, 0))
	if err != nil {
		return nil, err
	}
	local, _ := within(v.folder.dir, real)
	if text, unsaved := v.drafts[local]; unsaved {
		return draft{file, strings.NewReader(text)}, nil
	}
	return file, nil
}

// mayRead lets a plan learn layouts, whose descriptions lie beside the data.
func (v *view) mayRead(real string) bool {
	return filepath.Base(real) == mfs.DirectoryFile || filepath.Ext(real) == ".apt" || slices.ContainsFunc(v.homes, func(home string) bool {
		_, inside := within(home, real)
		return inside
	})
}

type draft struct {
	vfs.File
	text io.Reader
}

func (d draft) Read(p []byte) (int, error) { return d.text.Read(p) }

// hide takes the overrides' values out of a message, and shortens the sandbox's paths.
func (v *view) hide(text string) string {
	text = strings.ReplaceAll(text, v.folder.dir+"/", "")
	for _, secret := range v.secrets {
		text = strings.ReplaceAll(text, secret, "•••")
	}
	return text
}

type fault struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
	// Component and Setting say where in the drawing the fault belongs, if that is known.
	Component string `json:"component"`
	Setting   string `json:"setting"`

	place diag.Pos
}

// faults lists the faults in an error. A message may quote its file, so those of files that are not shown are withheld.
func (v *view) faults(err error) []fault {
	var list diag.List
	list.Add(diag.Pos{}, err)
	faults := []fault{}
	for _, d := range list {
		f := fault{Message: v.hide(d.Message), Hint: v.hide(d.Hint), place: d.Pos.Written()}
		if src := f.place.Source; src != nil && filepath.IsAbs(src.Name) {
			f.Line, f.Column, _ = d.Pos.Line()
			if f.File, err = v.folder.admit(src.Name); err != nil {
				f = fault{Message: fmt.Sprintf("line %d of %s has a fault, but that file is not shown here", f.Line, v.hide(src.Name)), Hint: "weir check prints the fault"}
			}
		}
		faults = append(faults, f)
	}
	return faults
}

// explain is faults as text.
func (v *view) explain(err error) string {
	var lines []string
	for _, f := range v.faults(err) {
		if f.File != "" {
			f.Message = fmt.Sprintf("%s:%d:%d: %s", f.File, f.Line, f.Column, f.Message)
		}
		lines = append(lines, strings.TrimSpace(f.Message+"\n"+f.Hint))
	}
	return cmp.Or(strings.Join(lines, "\n"), "unknown error")
}

// hideOutput is hide for what a job printed, where a fault comes with the line of its file.
func (v *view) hideOutput(text string) string {
	var kept strings.Builder
	withheld := false
	for line := range strings.Lines(text) {
		if withheld && strings.HasPrefix(line, " ") {
			continue
		}
		withheld = false
		if place := faultPlace().FindStringSubmatch(line); place != nil {
			_, err := v.folder.admit(place[1])
			if withheld = err != nil && !vfs.Missing(err); withheld {
				line = place[0] + "a fault in a file that is not shown here\n"
			}
		}
		kept.WriteString(line)
	}
	return v.hide(kept.String())
}

var faultPlace = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:weir: )?(\S.*?):\d+:\d+: `) })
