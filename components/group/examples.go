package group

const rollupExample = `exec weir run job.graph
cmp out.dat want.dat

-- job.graph --
input_file postings { url: "in.dat"; format: "row.dml"; }
rollup totals { key: {account}; transform: "totals.xfr"; }
sort by_account { key: {account}; }
output_file result { url: "out.dat"; }
postings -> totals -> by_account -> result;
-- row.dml --
record string("|") account; date("YYYY-MM-DD")("|") day; decimal("\n".2) amount; end
-- totals.xfr --
out :: rollup(in) =
begin
  out.account :: in.account;
  out.debits  :: count(1, in.amount < 0);
  out.balance :: sum(in.amount);
end;
-- in.dat --
B|2026-03-01|7.25
A|2026-03-02|-2.50
B|2026-03-04|40.00
A|2026-03-01|10.00
-- want.dat --
A|1|7.50
B|0|47.25
`

const scanExample = `exec weir run job.graph
cmp out.dat want.dat

-- job.graph --
input_file postings { url: "in.dat"; format: "row.dml"; }
scan balances { key: {account}; order: {day}; transform: "balance.xfr"; format: "row.dml"; }
sort by_account { key: {account; day}; }
output_file result { url: "out.dat"; }
postings -> balances -> by_account -> result;
-- row.dml --
record string("|") account; date("YYYY-MM-DD")("|") day; decimal("\n".2) amount; end
-- balance.xfr --
out :: scan(in) =
begin
  out.*      :: in.*;
  out.amount :: sum(in.amount);
end;
-- in.dat --
B|2026-03-01|7.25
A|2026-03-02|-2.50
B|2026-03-04|40.00
A|2026-03-01|10.00
-- want.dat --
A|2026-03-01|10.00
A|2026-03-02|7.50
B|2026-03-01|7.25
B|2026-03-04|47.25
`

const dedupExample = `exec weir run job.graph
cmp out.dat want.dat

-- job.graph --
input_file postings { url: "in.dat"; format: "row.dml"; }
dedup latest { key: {account}; order: {day}; keep: last; }
sort by_account { key: {account}; }
output_file result { url: "out.dat"; }
postings -> latest -> by_account -> result;
-- row.dml --
record string("|") account; date("YYYY-MM-DD")("|") day; decimal("\n".2) amount; end
-- in.dat --
B|2026-03-01|7.25
A|2026-03-02|-2.50
B|2026-03-04|40.00
A|2026-03-01|10.00
-- want.dat --
A|2026-03-02|-2.50
B|2026-03-04|40.00
`
