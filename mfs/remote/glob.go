package remote

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/mfs/vfs"
)

// Match implements mfs.RemoteFS, by the rules of vfs.Glob.
func (f *FS) Match(pattern string, coming []string) ([]string, error) {
	s, r, err := f.siteOf(pattern)
	if err != nil {
		return nil, err
	}
	urls, parts := []string{r.Root}, strings.Split(r.Path, "/")
	for i, part := range parts {
		last := i == len(parts)-1
		var found []string
		for _, folder := range urls {
			names := []string{part}
			if last || vfs.IsPattern(part) {
				if names, err = f.matchIn(s, r.Root, folder, part, last, coming); err != nil {
					return nil, fmt.Errorf("%s: %w", pattern, err)
				}
			}
			for _, name := range names {
				if !last {
					name += "/"
				}
				found = append(found, folder+name)
			}
		}
		urls = found
	}
	return urls, nil
}

// matchIn returns the names of a folder's files, or else of its folders, that fit one part of a glob.
func (f *FS) matchIn(s *site, root, folder, part string, files bool, coming []string) ([]string, error) {
	prefix := part[:strings.IndexAny(part+"*", `*?[\`)]
	infos, err := s.List(strings.TrimPrefix(folder, root), prefix)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, info := range infos {
		// An object with no name marks the folder itself.
		if name := strings.TrimPrefix(root+info.Path, folder); name != "" && info.Folder != files {
			names = append(names, name)
		}
	}
	for _, url := range coming {
		if rest, inside := strings.CutPrefix(url, folder); inside {
			if name, _, deeper := strings.Cut(rest, "/"); name != "" && deeper != files {
				names = append(names, name)
			}
		}
	}
	if slices.Contains(names, part) {
		return []string{part}, nil
	}
	if names, err = vfs.Matching(part, names); err != nil {
		return nil, err
	}
	// What the listing says of a file saves a request for it.
	for _, info := range infos {
		if _, fits := slices.BinarySearch(names, strings.TrimPrefix(root+info.Path, folder)); fits {
			f.remember(root+info.Path, info)
		}
	}
	return names, nil
}
