// Package parquetfile lets input_file and output_file read and write Parquet.
// Package parquet does the work on records; this one opens files, shares them
// out in morsels, and puts the results back in order.
package parquetfile

import (
	"path"
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/filebase"
)

// Is reports whether a URL names a Parquet file.
func Is(url string) bool { return strings.EqualFold(path.Ext(url), ".parquet") }

// Reading returns a reader of files that also reads Parquet, for which it needs no format.
func Reading(files *components.Descriptor) *components.Descriptor {
	d := extend(files, bindInput, " A URL that ends in `.parquet` is a Parquet file, which needs no `format`.",
		"url", "format", "charset", "validate", "file_name_field", "record_number_field")
	d.Settings = slices.Clone(d.Settings)
	for i := range d.Settings {
		d.Settings[i].Required = d.Settings[i].Required && d.Settings[i].Name != "format"
	}
	return d
}

// Writing returns a writer of files that also writes Parquet.
func Writing(files *components.Descriptor) *components.Descriptor {
	return extend(files, bindOutput, " A URL that ends in `.parquet` is written as Parquet.", "url", "format", "charset", "mode", "compression")
}

// extend has bind take over for Parquet files, which have a use only for some of the settings.
func extend(files *components.Descriptor, bind func(*components.Binding) components.Component, help string, settings ...string) *components.Descriptor {
	d := *files
	d.Help += help
	d.Bind = func(b *components.Binding) components.Component {
		names := filebase.MatchedNames(b.FS, b.Texts("url"))
		if !slices.ContainsFunc(names, Is) {
			for _, s := range files.Settings {
				if s.Required && !b.Has(s.Name) {
					b.Faultf(s.Name, "%s needs the setting %s", b.Name, s.Name).Hint = s.Help
					return nil
				}
			}
			return files.Bind(b)
		}
		if at := slices.IndexFunc(names, func(name string) bool { return !Is(name) }); at >= 0 {
			b.Faultf("url", "only some of the files end in .parquet: %s does not", names[at]).Hint = "read Parquet and other files with a component for each"
		}
		if filebase.RefuseUnused(b, files, "a Parquet file", settings); b.Failed() {
			return nil
		}
		return bind(b)
	}
	return &d
}
