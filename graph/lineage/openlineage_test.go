package lineage

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/components/catalog"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/plan"
	"github.com/weir/weir/mfs/vfs"
)

const totalsGraph = `
input_file sales { url: "/in/sales.dat"; format: ~record string("|") shop, status; decimal("\n") amount; end~; }
filter_by_expression paid { select_expr: ~status == "P"~; }
rollup by_shop { key: {shop}; transform: ~out :: rollup(in) = begin
  out.shop :: in.shop; out.total :: sum(in.amount); out.source :: "till";
end;~; }
output_file totals { url: "/out/totals.dat"; }
sales -> paid -> by_shop -> totals;
`

// The names and nesting are those of a JobEvent and its columnLineage facet. A list that is empty must not be null.
const totalsEvent = `{
  "eventTime": "2026-03-01T11:00:00Z",
  "producer": "https://github.com/weir/weir",
  "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/JobEvent",
  "job": {"namespace": "weir", "name": "totals"},
  "inputs": [{SALES}],
  "outputs": [{"namespace": "file", "name": "/out/totals.dat", "facets": {"columnLineage": {
    "_producer": "https://github.com/weir/weir",
    "_schemaURL": "https://openlineage.io/spec/facets/1-2-0/ColumnLineageDatasetFacet.json#/$defs/ColumnLineageDatasetFacet",
    "fields": {
      "shop": {"inputFields": [{SALES, "field": "shop", "transformations": [
        {"type": "DIRECT", "subtype": "IDENTITY", "description": "out.shop :: in.shop;"}]}]},
      "total": {"inputFields": [{SALES, "field": "amount", "transformations": [
        {"type": "DIRECT", "subtype": "AGGREGATION", "description": "out.total :: sum(in.amount);"}]}]},
      "source": {"inputFields": []}
    },
    "dataset": [
      {SALES, "field": "status", "transformations": [{"type": "INDIRECT", "subtype": "FILTER", "description": "status == \"P\""}]},
      {SALES, "field": "shop", "transformations": [{"type": "INDIRECT", "subtype": "GROUP_BY", "description": "key: {shop};"}]}
    ]
  }}}]
}`

func TestOpenLineageEvent(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "totals.graph")
	check(os.WriteFile(path, []byte(strings.ReplaceAll(totalsGraph, "~", "`")), 0o666))
	g, params, err := graph.Load(path, graph.Options{})
	check(err)
	p, err := plan.Build(g, params, vfs.OS, catalog.All(), plan.Options{Trace: true})
	check(err)
	var all Map
	text, err := json.MarshalIndent(all.Add(path, p).OpenLineage(time.Date(2026, 3, 1, 12, 0, 0, 0, time.FixedZone("", 3600))), "", " ")
	check(err)
	var got, want any
	check(json.Unmarshal(text, &got))
	check(json.Unmarshal([]byte(strings.ReplaceAll(totalsEvent, "SALES", `"namespace": "file", "name": "/in/sales.dat"`)), &want))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the event is\n%s", text)
	}
}
