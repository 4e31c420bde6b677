-- Rows of every kind of value that Weir exchanges with other programs. Set the variable n first.
create view sample as select
  i as id,
  (i % 200 - 100)::tinyint as tiny,
  case when i % 2 = 0 then 18446744073709551615 - i else i end::ubigint as huge,
  case when i % 5 > 0 then i % 3 = 0 end as flag,
  case when i % 7 > 0 then (i * 37 % 100000 - 500)::decimal(9,0) * 0.01 end::decimal(9,2) as price,
  (i::decimal(18,0) * -1234.5678)::decimal(18,4) as balance,
  (case when i % 4 = 0 then '1234567890123456789012345678.' else '-0.' end || (i % 1000)::varchar)::decimal(38,9) as wide,
  i / 8 as ratio,
  case i % 4 when 0 then null when 1 then '' when 2 then ' ' else 'Köln "' || i || '"' end as note,
  ['GBP', 'EUR', 'a currency with a long name'][i % 3 + 1] as currency,
  case when i = 1 then date '0001-01-01' when i = 2 then date '9999-12-31' else date '1969-12-25' + (i % 900)::int end as booked,
  timestamp '1969-12-31 23:59:58' + to_microseconds(i * 1000003) as micros,
  (timestamp '1969-12-31 23:59:58' + to_milliseconds(i * 501))::timestamp_ms as millis,
  (timestamp '1969-12-31 23:59:58' + to_microseconds(i * 7))::timestamp_ns as nanos,
  (timestamp '2026-03-14 09:00:00' + to_seconds(i))::timestamptz as instant,
  time '00:00:01.5' + to_seconds(i % 80000) as clock,
  unhex(printf('%04x', i % 65536)) as bytes,
  case when i % 6 > 0 then {'city': case when i % 4 > 0 then 'C' || i % 10 end, 'floor': (i % 9)::int} end as address,
  case when i % 5 > 0 then [case when j <> 2 then j * i end for j in range(i % 4)] end as counts,
  [{'sku': 'K' || j, 'tags': ['t' || k for k in range(j)]} for j in range(i % 3)] as items
from range(getvariable('n')) t(i);
