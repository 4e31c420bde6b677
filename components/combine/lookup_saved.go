package combine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/keyfile"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

const savedEnding = ".lkp"

// WriteLookup saves a lookup with its index.
var WriteLookup = &components.Descriptor{
	Kind:    "write_lookup",
	Aliases: []string{"lookup_file_set"},
	Summary: "Saves records with their format, their key and an index, for lookup_file to open without loading them.",
	Help: "A search reads only the parts of the file that it needs, and checks each against its checksum. " +
		"A lookup_file needs just the url, unless the file is not there when the job starts: then it needs the key and the format too.",
	Example: writeLookupExample,
	Settings: []components.Setting{
		{Name: "url", Required: true, Help: "A file whose name ends in `" + savedEnding + "`."},
		{Name: "key", Required: true, Help: "The key, as for lookup_file."},
		{Name: "format", Help: "The records' format, if it is not the flow's."},
	},
	Inputs:         []components.Port{{Name: "in", InTurn: true}},
	DeclaresFormat: true,
	Bind: func(b *components.Binding) components.Component {
		location := savedLocation(b)
		convertInput(b)
		l := newLookup(b, b.In().Type, b.Key("key", b.In().Type))
		if l == nil {
			return nil
		}
		l.saved, b.Writes = location.URL, []string{location.Path}
		return &lookupSaving{l, location}
	},
}

func savedLocation(b *components.Binding) mfs.Location {
	url := b.Text("url")
	location, err := mfs.Resolve(b.FS, url)
	if b.Check("url", err) && (location.Multi || !strings.HasSuffix(url, savedEnding)) {
		b.Faultf("url", "a saved lookup is a plain file whose name ends in %s", savedEnding)
	}
	return location
}

type lookupSaving struct {
	*lookup
	location mfs.Location
}

type lookupSaver struct {
	*loader
	file        vfs.File
	description string
}

func (s *lookupSaving) Start(env *components.Env) (components.Operator, error) {
	files, err := env.Outputs.Create(s.location, mfs.Replace)
	if err != nil {
		return nil, err
	}
	return &lookupSaver{s.newLoader(env), files[0], s.key.written.String() + "\n" + dml.Print(s.record)}, nil
}

func (s *lookupSaver) Drain() (components.Source, error) {
	if err := s.writer.Write(s.file, s.description, s.records.Load(), s.store); err != nil {
		return nil, err
	}
	return nil, s.file.Sync()
}

func (s *lookupSaver) Close() error { return errors.Join(s.store.Close(), s.file.Close()) }

// described returns the format and the key that a saved lookup has.
func described(f *keyfile.File) (*dml.Type, *key.Key, error) {
	keyText, format, _ := strings.Cut(f.Description, "\n")
	record, err := dml.ParseFormat(format)
	if err != nil {
		return nil, nil, err
	}
	k, err := parseLookupKey(keyText, record)
	return record, k, err
}

func bindSaved(b *components.Binding) components.Component {
	for _, a := range b.Given {
		if a.Name != "url" && a.Name != "key" && a.Name != "format" && a.Name != "charset" && a.Name != components.Layout.Name {
			b.Faults.Addf(a.Pos, "%s does not apply to a saved lookup", a.Name)
		}
	}
	location, record := savedLocation(b), b.Format("format")
	var written *key.Key
	if !b.Failed() && (!b.Has("format") || !b.Has("key")) {
		f, err := keyfile.Open(b.FS, location.Path, location.URL, nil)
		if vfs.Missing(err) {
			b.Faultf("url", "there is no file %s to take the format and the key from", location.URL).Hint = "if an earlier phase writes it, set format and key here too"
		} else if b.Check("url", err) {
			var own *dml.Type
			if own, written, err = described(f); record == nil {
				record = own
			}
			b.Check("url", errors.Join(err, f.Close()))
		}
	}
	if !b.Failed() && b.Has("key") {
		written = b.Key("key", record)
	}
	if b.Failed() {
		return nil
	}
	l := newLookup(b, record, written)
	if l == nil {
		return nil
	}
	l.saved, b.Reads = location.URL, []string{location.Path}
	return l
}

// openSaved opens the file as this run sees it, and checks that it is the one that the graph was planned for.
func (l *lookup) openSaved(env *components.Env) (*keyfile.File, error) {
	found, err := env.Outputs.Expand([]string{l.saved})
	if err != nil {
		return nil, err
	}
	var paths []string
	if len(found) == 1 {
		if paths, err = env.Outputs.Current(found[0].Path); err != nil {
			return nil, err
		}
	}
	if len(paths) != 1 {
		return nil, fmt.Errorf("%s is not a single saved lookup", l.saved)
	}
	f, err := keyfile.Open(env.FS, paths[0], l.saved, env.Memory)
	if err != nil {
		return nil, err
	}
	switch record, written, fault := described(f); {
	case fault != nil:
		err = fault
	case !dml.Equal(record, l.record):
		err = fmt.Errorf("%s was saved with another format: %s", l.saved, record)
	case written.String() != l.key.written.String():
		err = fmt.Errorf("%s was saved with the key %s, not %s", l.saved, written, l.key.written)
	default:
		return f, nil
	}
	return nil, errors.Join(err, f.Close())
}
