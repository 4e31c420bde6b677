// Package filebase holds what the components for flat files, data sets and Parquet have in common.
package filebase

import (
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

// MatchedNames returns the URLs, but for a glob whose ending is a wildcard the files that it matches now.
func MatchedNames(fsys vfs.FS, urls []string) (names []string) {
	for _, url := range urls {
		if !strings.HasSuffix(url, "*") {
			names = append(names, url)
			continue
		}
		found, _ := mfs.Find(fsys, url) // a bad URL is reported when the files are surveyed
		for _, loc := range found {
			names = append(names, loc.URL)
		}
	}
	return names
}

// RealPath returns a location's path with its links followed, or as it is if they cannot be.
func RealPath(fsys vfs.FS, loc mfs.Location) string {
	if real, err := fsys.RealPath(loc.Path); err == nil {
		return real
	}
	return loc.Path
}

// RefuseUnused reports the settings and optional ports of a file component that a kind of file, such as "a data set", has no use for.
func RefuseUnused(b *components.Binding, files *components.Descriptor, kind string, used []string) {
	for _, s := range files.Settings {
		if b.Has(s.Name) && !slices.Contains(used, s.Name) {
			b.Faultf(s.Name, "%s does not apply to %s", s.Name, kind)
		}
	}
	for _, port := range files.Outputs {
		if port.Optional && b.Connected(port.Name) {
			b.Faultf("url", "%s has no %s records", kind, port.Name)
		}
	}
}
