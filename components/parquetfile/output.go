package parquetfile

import (
	"fmt"
	"strconv"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/parquet"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/xfr"
)

type output struct {
	location mfs.Location
	mode     mfs.Mode
	format   *dml.Type
	layout   *parquet.Layout
	// assign converts the flow's records to the format. It is nil if they are in it already.
	assign *xfr.Function
}

func bindOutput(b *components.Binding) components.Component {
	out := &output{format: b.Format("format")}
	switch b.Choice("mode") {
	case "append":
		b.Faultf("mode", "a Parquet file cannot be appended to").Hint = "write another file, and read them with a glob"
	case "create":
		out.mode = mfs.Create
	}
	if out.location, _ = b.Locate("url", b.Text("url")); b.Failed() {
		return nil
	}
	b.Writes = []string{out.location.Path}
	flow, depth := b.In(), len(out.location.Partitions)
	if flow.Type == nil {
		return nil
	}
	if out.location.Multi && flow.Depth != depth {
		// The planner gives a component with a layout the partitions that it asks for.
		why := fmt.Sprintf("the multifile has %d partitions, and the flow has %d", depth, flow.Depth)
		flow = b.Insert("in", "replicate", why, components.Set(components.Layout.Name, strconv.Itoa(depth)))
	}
	if out.format == nil {
		out.format = flow.Type
	}
	compression := map[string]parquet.Compression{"auto": parquet.Snappy, "none": parquet.Uncompressed, "gzip": parquet.Gzip, "zstd": parquet.Zstd}
	var err error
	if out.layout, err = parquet.NewLayout(out.format, compression[b.Choice("compression")]); !b.Check("format", err) {
		return nil
	}
	if !dml.Equal(flow.Type, out.format) {
		v, _ := b.Value("format")
		out.assign = b.Compiled("format")(xfr.Assign(v.Pos, flow.Type, out.format))
	}
	return out
}

func (out *output) Plan(components.Demands) components.Plan {
	demand := components.Demand{Need: batch.NeedAll(out.format, batch.Value)}
	if demand.Partition = len(out.location.Partitions) > 1; out.assign != nil {
		demand = demand.Through(out.assign)
	}
	return components.Plan{Inputs: components.Demands{"in": demand}, Holds: []string{"in"}, Stores: true, Note: "Parquet"}
}
