package components

import (
	"errors"
	"strconv"
	"strings"

	"github.com/weir/weir/mfs"
)

// Layout is a setting that any component may have. Unless the descriptor lists it, the planner applies it.
var Layout = Setting{
	Name: "layout",
	Help: "The number of partitions, a node pool of the configuration file, or the URL of a multifile or multidirectory. " +
		"By default, the layout or multifile downstream, else the configuration's default pool.",
}

// MostPartitions bounds a layout given as a number.
const MostPartitions = 4096

// LayoutDepth returns the number of partitions that the layout setting asks for, or 0 if it is absent or wrong.
func (s *Settings) LayoutDepth() int {
	if !s.Has(Layout.Name) {
		return 0
	}
	text := s.Text(Layout.Name)
	if depth, err := strconv.Atoi(text); err == nil {
		if depth < 1 || depth > MostPartitions {
			s.Faultf(Layout.Name, "a layout has from 1 to %d partitions", MostPartitions)
			return 0
		}
		return depth
	}
	isURL := strings.ContainsAny(text, "/:")
	if !isURL {
		if nodes, err := s.Loader.PoolSize(text); !s.Check(Layout.Name, err) || nodes > 0 {
			return nodes
		}
	}
	location, ok := s.Locate(Layout.Name, text)
	if !ok {
		return 0
	}
	switch info, err := s.FS.Stat(location.Path); {
	case text == "" || err != nil && !isURL && !location.Multi:
		s.Faultf(Layout.Name, "there is no node pool, file or folder named %q", text).Hint = "node pools come from $APT_CONFIG_FILE or config.apt"
		return 0
	case err == nil && info.IsDir():
		// A folder has the layout that a file in it would.
		location, _ = s.Locate(Layout.Name, text+"/any")
	}
	return len(location.Partitions)
}

// Copies says what a broadcast has left in a flow's partitions.
type Copies uint8

// With FullCopies each partition holds every record. With SomeCopies they did, but may since have come to differ.
// Data sets store these numbers.
const (
	NoCopies Copies = iota
	SomeCopies
	FullCopies
)

// Once makes an input hold each record once, where a broadcast has put a copy in every partition.
func (b *Binding) Once(port string) Flow {
	switch flow, _ := b.Input(port); {
	case flow.Copies == NoCopies || flow.Depth == 1:
		return flow
	case flow.Copies == SomeCopies:
		b.Faults.Addf(b.Pos, "%s sees all the partitions of %s, so the broadcast upstream would repeat its records", b.Name, port).Hint =
			"remove the broadcast, or move it to just before this component; to use every copy, put a gather here"
		return flow
	}
	why := b.Name + " sees all partitions, so needs only one copy of what was broadcast"
	b.Insert(port, "filter_by_expression", why, Set("select_expr", "this_partition() == 0"))
	return b.Insert(port, "gather", why)
}

// Locate resolves a URL from a setting. If its multifile system has not been
// made yet, that is noted in Unready, and the plan goes on as for a plain file.
func (s *Settings) Locate(setting, url string) (mfs.Location, bool) {
	location, err := mfs.Resolve(s.FS, url)
	if errors.Is(err, mfs.ErrPlainFolder) {
		v, _ := s.Value(setting)
		s.Unready.Add(v.Pos, err)
		location, err = mfs.Resolve(s.FS, strings.TrimPrefix(url, "mfile:"))
	}
	return location, s.Check(setting, err)
}
