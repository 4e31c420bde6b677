package file

import (
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/codec"
	"github.com/weir/weir/dml/jsonl"
)

// A file of JSON Lines is cut, compressed and appended to as lines of one field. Only the decoder and the encoder know more.

// IsJSONLines reports whether a URL's ending is that of JSON Lines, compressed or not.
func IsJSONLines(url string) bool { return ending(url) == ".jsonl" || ending(url) == ".ndjson" }

// holdsJSON reports whether the files are JSON Lines, and any setting that then has no meaning.
func holdsJSON(b *components.Binding, urls []string) bool {
	if b.Choice("dialect") != "jsonl" && (b.Has("dialect") || !slices.ContainsFunc(urls, IsJSONLines)) {
		return false
	}
	if !b.Has("dialect") && slices.ContainsFunc(urls, func(url string) bool { return !IsJSONLines(url) }) {
		b.Faultf("url", "only some of the URLs end in .jsonl or .ndjson").Hint = "if all are JSON Lines, set `dialect: jsonl`"
	}
	for _, name := range []string{"header", "quote", "escape", "framing", "header_format", "trailer_format", "trailer_count"} {
		if b.Has(name) {
			b.Faultf(name, "%s does not apply to JSON Lines", name)
		}
	}
	return true
}

// jsonLines returns the format of the lines that hold records of a type, or nil after a fault.
func jsonLines(b *components.Binding, record *dml.Type, opts codec.Options) *codec.Format {
	if record == nil || !checkRecord(b, "format", record) {
		return nil
	}
	return newFormat(b, "format", jsonl.Line(), codec.Options{RecordLimit: opts.RecordLimit})
}

// decoder is what codec and jsonl both supply.
type decoder interface {
	Start(codec.Chunk) int
	Decode(first, n int) (*batch.Batch, []batch.Failure)
	Record(row int32) (offset int, bytes string)
}

func (in *input) newDecoder() decoder {
	if in.isJSON {
		return jsonl.NewDecoder(in.format, in.stored)
	}
	return in.format.NewDecoder(in.decoderNeed())
}

// encoder is what codec and jsonl both supply.
type encoder interface {
	Encode(dst []byte, b *batch.Batch) (out []byte, written []int32, failures []batch.Failure)
	Ends() []int32
}

func (out *output) newEncoder() encoder {
	if out.json != nil {
		return jsonl.NewEncoder(out.json)
	}
	return out.format.NewEncoder(out.need)
}
