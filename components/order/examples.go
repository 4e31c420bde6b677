package order

const sortExample = `exec weir run job.graph
cmp out.dat want.dat

-- job.graph --
input_file postings { url: "in.dat"; format: "row.dml"; }
sort largest_first { key: {account; amount descending}; }
output_file result { url: "out.dat"; }
postings -> largest_first -> result;
-- row.dml --
record string("|") account; date("YYYY-MM-DD")("|") day; decimal("\n".2) amount; end
-- in.dat --
B|2026-03-01|7.25
A|2026-03-02|-2.50
B|2026-03-04|40.00
A|2026-03-01|10.00
-- want.dat --
A|2026-03-01|10.00
A|2026-03-02|-2.50
B|2026-03-04|40.00
B|2026-03-01|7.25
`

const withinExample = `exec weir run job.graph
cmp out.dat want.dat

-- job.graph --
input_file postings { url: "in.dat"; format: "row.dml"; }
sort_within_groups by_day { major_key: {account}; minor_key: {day}; }
output_file result { url: "out.dat"; }
postings -> by_day -> result;
-- row.dml --
record string("|") account; date("YYYY-MM-DD")("|") day; decimal("\n".2) amount; end
-- in.dat --
A|2026-03-02|-2.50
A|2026-03-01|10.00
B|2026-03-04|40.00
B|2026-03-01|7.25
-- want.dat --
A|2026-03-01|10.00
A|2026-03-02|-2.50
B|2026-03-01|7.25
B|2026-03-04|40.00
`

const mergeExample = `exec weir run job.graph
cmp out.dat want.dat

-- job.graph --
input_file north { url: "north.dat"; format: "row.dml"; }
input_file south { url: "south.dat"; format: "row.dml"; }
merge by_day { key: {day}; }
output_file result { url: "out.dat"; }
north -> by_day;
south -> by_day -> result;
-- row.dml --
record string("|") account; date("YYYY-MM-DD")("|") day; decimal("\n".2) amount; end
-- north.dat --
A|2026-03-01|10.00
A|2026-03-02|-2.50
-- south.dat --
B|2026-03-01|7.25
B|2026-03-04|40.00
-- want.dat --
A|2026-03-01|10.00
B|2026-03-01|7.25
A|2026-03-02|-2.50
B|2026-03-04|40.00
`

const checkExample = `exec weir run job.graph
cmp out.dat want.dat
cmp late.dat want_late.dat

-- job.graph --
input_file postings { url: "in.dat"; format: "row.dml"; }
check_order by_day { key: {day}; limit: 1; }
output_file result { url: "out.dat"; }
output_file late { url: "late.dat"; }
postings -> by_day -> result;
by_day.reject -> late;
-- row.dml --
record string("|") account; date("YYYY-MM-DD")("|") day; decimal("\n".2) amount; end
-- in.dat --
A|2026-03-01|10.00
A|2026-03-02|-2.50
B|2026-03-01|7.25
B|2026-03-04|40.00
-- want.dat --
A|2026-03-01|10.00
A|2026-03-02|-2.50
B|2026-03-04|40.00
-- want_late.dat --
B|2026-03-01|7.25
`
