package builtin_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/datetime"
)

// workloads holds typical calls of each family, over the fields of sampleBatch.
var workloads = map[string][]string{
	"string": {`string_upcase(code)`, `string_downcase(note)`, `string_upcase(accented)`, `string_substring(note, 1, 10)`, `string_substring(accented, 3, 5)`,
		`string_concat(code, "-", code)`, `string_lrtrim(code)`, `string_length(note)`, `string_length(accented)`, `string_suffix(accented, 9)`, `string_split_quoted(note, " ")`, `string_prefix(note, 3)`, `string_lpad(code, 12, "0")`, `string_index(note, "fox")`,
		`string_like(note, "%quick%fox%")`, `string_replace(note, " ", "_")`, `string_filter(note, "0123456789")`, `string_split(note, " ")`},
	"regexp":  {`re_index(note, "fox")`, `re_index(accented, "(?i)(crème|flan).*[0-9]")`, `re_split(note, " +")`, `re_index(code, "^[A-Z]{2}[0-9]+ *$")`, `re_get_match(note, "[0-9]+")`, `re_replace(note, "[^a-z]+", "")`, `re_get_matches(code, "([A-Z]+)([0-9]+)")`},
	"text":    {`printf("%s:%08.2f", code, amount)`, `scanf_int(code, "GB%d")`, `scanf_double(code, "GB%f")`, `string_cleanse(accented)`, `string_convert_explicit(accented, "ascii")`, `edit_distance(code, "GB1234")`, `translate_characters(code, "GB", "gb")`},
	"bytes":   {`string_to_hex(code)`, `hex_dump_data(code)`, `url_decode_escapes(url_encode_escapes(note))`, `decode_base64(encode_base64(note))`, `encode_base64(note)`, `url_encode_escapes(note)`, `hash_MD5(note)`, `hash_SHA256(note)`},
	"json":    {`to_json(note)`, `json_is_valid(document)`, `json_keys(document)`, `json_get(document, "lines[1].qty")`},
	"decimal": {`decimal_round(amount, 2)`, `decimal_round_even(amount, 2)`, `decimal_round(amount, -1)`, `decimal_strip(note)`, `decimal_lpad(code, 9)`},
	"math":    {`math_abs(amount)`, `floor(amount)`, `math_max(amount, 0)`, `math_sqrt(amount)`},
	"date": {`date_year(day)`, `date_month(time)`, `date_day_of_week(day)`, `date_add_months(day, 3)`, `datetime_add(time, hours=5)`, `datetime_hour(time)`,
		`date_difference_days(day, time)`, `decode_datetime(time)`, `timezone_to_utc(time, "Europe/Paris")`, `date_difference_months(day, time)`, `timezone_from_utc(time, "Europe/Paris")`},
	"vector":   {`vector_sum(list)`, `vector_avg(list)`, `vector_stdev(list)`, `vector_rank(list)`, `vector_sort(list)`, `vector_search(list, 3)`, `vector_max(list)`, `vector_append(list, 1)`, `vector_slice(list, 1, 2)`, `vector_union(list, list)`},
	"value":    {`hash_value(code)`, `size_of(amount)`, `compare(code, note)`, `string_representation(amount)`},
	"job":      {`unique_identifier()`, `next_in_sequence()`, `now()`},
	"null":     {`first_defined(if (amount > 0) amount, 0)`, `is_valid(amount)`, `is_error((decimal(9.2))amount)`, `is_valid((decimal(""))code)`},
	"operator": {`amount + amount`, `amount * amount`, `amount / 3`, `amount > 0`, `code == "GB1234"`, `code < note`, `code + note`, `code member [vector "GB1", "GB2"]`, `list[2]`},
	"conversion": {`(string(""))amount`, `(string(""))day`, `(decimal(""))string_substring(code, 3, 6)`, `(date("YYYYMMDD"))(20240101.0 + list[0])`,
		`(real(8))amount`, `(decimal(""))(real(8))amount`, `(decimal(""))(real(4))amount`, `reinterpret_as(string(8), code)`},
}

func sampleBatch() *batch.Batch {
	const n, listLength = 1024, 4
	record := &dml.Type{Kind: dml.Record, Fields: []*dml.Field{
		{Name: "code", Type: dml.AnyString}, {Name: "note", Type: dml.AnyString}, {Name: "accented", Type: dml.AnyString}, {Name: "document", Type: dml.AnyString},
		{Name: "amount", Type: dml.AnyDecimal}, {Name: "day", Type: dml.ISODate}, {Name: "time", Type: dml.ISOTime}, {Name: "list", Type: dml.VectorOf(dml.Int64)},
	}}
	random, in, elems := rand.New(rand.NewPCG(9, 10)), newBatch(record, n), batch.NewColumn(dml.Int64)
	elems.Reset(n * listLength)
	for i := range elems.Ints {
		elems.Ints[i] = random.Int64N(10)
	}
	f := in.Fields
	f[4].Scale = 4
	for row := range n {
		number := random.IntN(20000)
		f[0].Strs[row], f[1].Strs[row] = fmt.Sprintf("GB%-6d", number), fmt.Sprintf("The quick fox ran %d miles", number)
		f[2].Strs[row], f[3].Strs[row] = fmt.Sprint("Crème brûlée ", number), fmt.Sprintf(`{"id": "a", "lines": [{"qty": 1}, {"qty": %d}]}`, number)
		f[4].Ints[row], f[5].Ints[row] = random.Int64N(1e8)-1e7, 40000+random.Int64N(5000)
		f[6].Ints[row] = 40000*datetime.MicrosPerDay + random.Int64N(5000*datetime.MicrosPerDay)
		f[7].Vectors[row] = batch.Vector{Elems: elems, Start: int32(row * listLength), Len: listLength}
	}
	return in
}

// newRun returns a function that evaluates an expression for a whole batch.
func newRun(t testing.TB, expr string, in *batch.Batch) func() {
	runner := mustCompile(t, expr, in.Type)
	return func() {
		if _, failures, err := runner.Run(in.N, in.Sel, in); err != nil || len(failures) > 0 {
			t.Fatal(expr, err, failures[:min(1, len(failures))])
		}
	}
}

func TestNoAllocationPerRecord(t *testing.T) {
	in := sampleBatch()
	for _, exprs := range workloads {
		for _, expr := range exprs {
			// The race detector makes sync.Pool, which encoding/json uses, drop some of what it holds.
			if allocations := testing.AllocsPerRun(3, newRun(t, expr, in)); allocations >= float64(in.N) {
				t.Errorf("%s allocates %v times for %d records", expr, allocations, in.N)
			}
		}
	}
}

// BenchmarkFunctions reports the time and the allocations for one row. Pick a family with -bench Functions/date.
func BenchmarkFunctions(b *testing.B) {
	in := sampleBatch()
	for _, family := range slices.Sorted(maps.Keys(workloads)) {
		for _, expr := range workloads[family] {
			b.Run(family+"/"+expr, func(b *testing.B) {
				run := newRun(b, expr, in)
				allocations := testing.AllocsPerRun(1, run)
				for b.Loop() {
					run()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*in.N), "ns/row")
				b.ReportMetric(allocations/float64(in.N), "allocs/row")
			})
		}
	}
}
