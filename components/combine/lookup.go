package combine

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/entry"
	"github.com/weir/weir/components/internal/hashtable"
	"github.com/weir/weir/components/internal/rowtable"
	"github.com/weir/weir/components/internal/spill"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/dml/packed"
	"github.com/weir/weir/xfr/vm"
)

// LookupFile returns the descriptor of lookup_file, which reads its url with the given reader.
func LookupFile(reader *components.Descriptor) *components.Descriptor {
	settings := []components.Setting{{Name: "key", Required: true, Help: "The fields that `lookup(\"name\", ...)` takes, in order."}}
	for _, s := range reader.AllSettings() {
		s.Required = false
		settings = append(settings, s)
	}
	return &components.Descriptor{
		Kind:    "lookup_file",
		Summary: "Holds records for transforms to find by key.",
		Help: "It reads a file as " + reader.Kind + " does, or takes a flow. Only the fields that transforms use are kept. " +
			"Records with one key are found in input order, and a NULL key is never found.",
		Settings:       settings,
		Inputs:         []components.Port{{Name: "in", Optional: true, InTurn: true, Help: "The records, in place of url."}},
		IsLookup:       true,
		DeclaresFormat: true,
		Bind:           func(b *components.Binding) components.Component { return bindLookup(b, reader.Kind) },
	}
}

func bindLookup(b *components.Binding, reader string) components.Component {
	switch {
	case b.Connected("in") == b.Has("url"):
		b.Faultf("url", "%s needs either a url or a flow into it", b.Name)
	case b.Has("url"):
		b.Insert("in", reader, "it fills "+b.Name, slices.DeleteFunc(slices.Clone(b.Given), func(a components.Assignment) bool { return a.Name == "key" })...)
	default:
		if format := b.Format("format"); format != nil && !dml.Equal(format, b.In().Type) {
			v, _ := b.Value("format")
			b.Insert("in", "reformat", b.Name+" has its own format", components.Assignment{Name: "format", Value: v})
		}
	}
	record := b.In().Type
	if record == nil || b.Failed() {
		return nil
	}
	l := &lookup{record: record, key: b.PlainKey("key", record)}
	if l.key == nil {
		return nil
	}
	return l
}

// lookup implements vm.Lookup.
type lookup struct {
	record *dml.Type
	key    *key.Key
	need   batch.Need
	layout *packed.Layout
	// loaded is the table of the present run.
	loaded *lookupTable
}

func (l *lookup) Record() *dml.Type { return l.record }

func (l *lookup) KeyTypes() []*dml.Type {
	var types []*dml.Type
	for _, part := range l.key.Parts {
		types = append(types, part.Type)
	}
	return types
}

func (l *lookup) Use(field int, use batch.Use) { l.need = l.need.With(field, use) }

func (l *lookup) Plan(components.Demands) components.Plan {
	l.layout = packed.NewLayout(l.record, l.need)
	return components.Plan{
		Inputs: components.Demands{"in": {Need: batch.Union(l.need, l.key.Need()), Repeatable: true}},
		Holds:  []string{"in"}, Note: "hash table on " + l.key.String(),
	}
}

type lookupTable struct {
	components.Streaming
	*lookup
	env     *components.Env
	store   *spill.Store
	records atomic.Int64
	table   rowtable.Table
	loaders *components.PerWorker[lookupLoader]

	// A finder cannot return an error, so one from a spilled table waits here for Close, which fails the job.
	mu      sync.Mutex
	readErr error
}

type lookupLoader struct {
	encoder *key.Encoder
	packer  *packed.Packer
	framer  entry.Framer
	tagger  rowtable.Tagger
	framed  []byte
}

func (l *lookup) Start(env *components.Env) (components.Operator, error) {
	l.loaded = &lookupTable{lookup: l, env: env, store: spill.NewStore(env, 0), loaders: components.NewPerWorker(env, func() *lookupLoader {
		return &lookupLoader{encoder: key.NewEncoder(l.key), packer: packed.NewPacker(l.layout)}
	})}
	return l.loaded, nil
}

func (t *lookupTable) Push(w *components.Worker, _ string, b *batch.Batch) error {
	k := t.loaders.Get(w)
	keys, failures := k.encoder.Pieces(b)
	if err := t.env.Rejects.Sieve(w, b, failures); err != nil {
		return err
	}
	t.records.Add(int64(len(b.Sel)))
	k.framed = k.framer.Append(k.framed[:0], w, b.N, b.Sel, k.tagger.Tagged(keys, 0, b, nil), k.packer.Pieces(b))
	return t.store.Add(w, k.framed, int64(len(b.Sel))*rowtable.BytesPerRecord)
}

func (t *lookupTable) Drain() (components.Source, error) {
	return nil, t.table.Build(t.env, 1, int(t.records.Load()), t.store)
}

func (t *lookupTable) Close() error {
	t.table = rowtable.Table{}
	return errors.Join(t.readErr, t.store.Close())
}

func (l *lookup) NewFinder() vm.Finder {
	// The arguments of a search form a record, keyed as the table is.
	arguments, by := &dml.Type{Kind: dml.Record}, &key.Key{Syntax: l.key.Syntax}
	for i, part := range l.key.Parts {
		part.Path = []int{i}
		arguments.Fields, by.Parts = append(arguments.Fields, &dml.Field{Type: part.Type}), append(by.Parts, part)
	}
	return &finder{lookupTable: l.loaded, arguments: batch.Column{Type: arguments}, encoder: key.NewEncoder(by), unpacker: packed.NewUnpacker(l.layout)}
}

type finder struct {
	*lookupTable
	arguments batch.Column
	encoder   *key.Encoder
	probe     hashtable.Probe
	reader    rowtable.Reader
	unpacker  *packed.Unpacker
	numbers   []int32
}

func (f *finder) Find(keys []*batch.Column, n int, sel []int32, matches []int64) {
	f.arguments.Fields, f.numbers = keys, batch.Sized(f.numbers, n)
	encoded, _ := f.encoder.Encode(&f.arguments, n, sel)
	f.table.Keys.Find(&f.probe, encoded, sel, f.numbers)
	first := f.table.First[0]
	for _, row := range sel {
		if matches[row] = -1; f.numbers[row] >= 0 {
			matches[row] = int64(first[f.numbers[row]])
		}
	}
}

func (f *finder) Next(match int64) int64 { return int64(f.table.Next[match]) }

func (f *finder) Read(out *batch.Column, field, n int, sel []int32, matches []int64) {
	f.numbers = batch.Sized(f.numbers, n)
	for _, row := range sel {
		f.numbers[row] = int32(matches[row])
	}
	rows, err := f.reader.Payloads(&f.table, n, sel, f.numbers)
	found, missing := f.reader.Found, f.reader.Missing
	if err != nil {
		f.mu.Lock()
		f.readErr, found, missing, rows = err, nil, sel, make([]string, n)
		f.mu.Unlock()
	}
	out.Gather(n, found, f.unpacker.Unpack(rows, found).Fields[field], found)
	if f.store.Spilled() || out.Type.Kind == dml.Vector || out.Type.Kind == dml.Record {
		// These lie in buffers that the next call reuses, and the caller may keep them through a loop.
		out.Own(found, &batch.Arena{})
	}
	for _, row := range missing {
		out.SetNull(row)
	}
}
