package harness

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/weir/weir/graph/plan"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

// scratchOutputs is an mfs.Staging that never commits. Later phases see what earlier ones wrote.
type scratchOutputs struct {
	dir string

	mu      sync.Mutex
	created int
	// The files that hold each real path, as this phase and as earlier ones left it.
	now, earlier    map[string][]string
	written, staged []mfs.Location
}

// newScratchOutputs hides the files that the graph only writes, such as the state of surrogate keys, so that every run starts afresh.
func newScratchOutputs(dir string, p *plan.Plan) *scratchOutputs {
	s := &scratchOutputs{dir: dir, now: map[string][]string{}}
	var reads []string
	for _, phase := range p.Phases {
		reads = append(reads, phase.Reads...)
		for _, path := range phase.Writes {
			if !slices.Contains(reads, path) {
				s.now[path] = nil
			}
		}
	}
	s.endPhase()
	return s
}

func (s *scratchOutputs) endPhase() { s.earlier, s.staged = maps.Clone(s.now), s.written }

func (s *scratchOutputs) Create(loc mfs.Location, mode mfs.Mode) (files []vfs.File, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range loc.Partitions {
		s.created++
		file, err := vfs.OS.Create(filepath.Join(s.dir, "output-"+strconv.Itoa(s.created)))
		if err != nil {
			return nil, err
		}
		if mode != mfs.Append {
			s.now[path] = nil
		}
		s.now[path], files = append(slices.Clip(s.now[path]), file.Name()), append(files, file)
	}
	s.written = append(s.written, loc)
	return files, nil
}

func (s *scratchOutputs) Current(path string) ([]string, error) {
	if files, known := s.earlier[path]; known {
		return files, nil
	}
	if exists, err := vfs.Exists(vfs.OS, path); !exists {
		return nil, err
	}
	return []string{path}, nil
}

func (s *scratchOutputs) Expand(urls []string) ([]mfs.Location, error) {
	return mfs.Expand(vfs.OS, urls, s.staged...)
}
