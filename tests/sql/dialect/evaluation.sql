-- What may fail must not run on a row that something before it excluded.

SELECT CAST(v AS INT) FROM (SELECT v FROM (VALUES ('1'), ('n/a')) t(v) WHERE v <> 'n/a')
WHERE CAST(v AS INT) > 0;
--> [1]

SELECT v FROM (VALUES ('1'), ('n/a')) t(v) WHERE v <> 'n/a' AND CAST(v AS INT) = 1 AND v = '1';
--> ["1"]

SELECT CASE WHEN n = 0 THEN -1 ELSE 6 / n END, CASE WHEN n > 9 THEN 1 / 0 END
FROM (VALUES (0), (2)) t(n);
--> [-1, null]
--> [3, null]

SELECT coalesce(1, 1 / 0), nvl(2, 1 / 0), nvl2(NULL, 1 / 0, 3);
--> [1, 2, 3]

SELECT sum(6 / n) FILTER (WHERE n <> 0) FROM (VALUES (0), (2), (3)) t(n);
--> [5]

SELECT x FROM (VALUES (0), (2)) t(n) CROSS JOIN UNNEST([6 / n]) AS x WHERE n <> 0 AND x > 0;
--> [3]

SELECT a FROM (SELECT 1 AS a, 1 / 0 AS unused);
--> [1]

-- A column is computed once, however often it is read.
SELECT u = u, u || '' = u FROM (SELECT uuid() AS u);
--> [true, true]

SELECT count(DISTINCT uuid()) FROM unnest(range(5));
--> [5]

-- Literals reach SQLite exactly.
SELECT 0.1 + 0.2, 2.2250738585072014e-308, 1e300, -9223372036854775808, length(E'a\0b'), 'it''s';
--> [0.30000000000000004, 2.2250738585072014e-308, 1e300, -9223372036854775808, 3, "it's"]

SELECT 18446744073709551615, 18446744073709551616 + 1;
--> [18446744073709551615, "18446744073709551617"]

SELECT to_u256(3) * 1e30 + 1, to_u256(5) / 1e1, to_u256(5) / 10, to_u256(5) > 1e0, to_u256(5) + '1';
--> ["3000000000000000000000000000001", 0.5, "0", true, "6"]

SELECT CASE WHEN u > 0 THEN -u ELSE u END, -u < u FROM (SELECT to_u256(5) AS u);
--> ["-5", true]

SELECT CAST(1e30 AS DECIMAL(78,0)), 123456789012345678.12::DECIMAL(30,2), to_u256(1e24);
--> ["1000000000000000000000000000000", "123456789012345678.12", "1000000000000000000000000"]

SELECT coalesce(d, 0.5), d > 1e24, d * 0.5, {u: to_u256(1), d: d, x: 2.0}
FROM (SELECT 1000000000000000000000001 AS d);
--> ["1000000000000000000000001.000000000000000", true, 5e23, {"u": "1", "d": "1000000000000000000000001", "x": 2.0}]

SELECT v > 1, v = 1, v IN (1, 2), 1::DECIMAL(78, 0) = '0.6' FROM (SELECT '1.5'::VARIANT AS v);
--> [true, false, false, false]

SELECT '1' + 1;
--! cannot take \(VARCHAR, BIGINT\)

SELECT 1 = 'x';
--! 'x'

SELECT 127::TINYINT + 1::TINYINT;
--! range|overflow

SELECT 18446744073709551615 / 2::UINT32, 18446744073709551615 - 1;
--> [9223372036854775807, "18446744073709551614"]

SELECT 1 WHERE 1;
--! WHERE needs a BOOLEAN

-- Nested values compare by what they hold, not by their text.
SELECT [9] < [10], [1, 2] IN ([1], [1, 2]), {a: 1.0} = {a: 1}, CASE [1] WHEN [1] THEN 'y' END;
--> [true, true, true, "y"]

-- A filter on a column that is only passed on comes before the other columns, as in DataFusion.
WITH d AS (SELECT s.kind, CAST(s.v AS INT) AS n
           FROM (VALUES ({kind: 'n', v: '1'}), ({kind: 't', v: 'x'})) t(s))
SELECT n FROM (SELECT * FROM d UNION ALL SELECT 'n', 2) WHERE n > 0 AND kind = 'n';
--> [1]
--> [2]

-- But not before a limit, a window, an outer join or another reader.
SELECT * FROM (SELECT n FROM (VALUES (1), (2)) t(n) LIMIT 1) WHERE n = 2;

SELECT * FROM (SELECT n, count(*) OVER () FROM (VALUES (1), (2)) t(n)) WHERE n = 2;
--> [2, 2]

SELECT * FROM (SELECT 1 AS a) LEFT JOIN (SELECT 1 AS b) ON a = b WHERE b IS NULL;

SELECT * FROM (SELECT 1 AS a) RIGHT JOIN (SELECT 1 AS b) ON a = b WHERE a IS NULL;

WITH t AS (SELECT n FROM (VALUES (1), (2)) v(n))
SELECT n, (SELECT count(*) FROM t) FROM t WHERE n = 2;
--> [2, 2]

SELECT to_timestamp('1724214074.062'::DECIMAL(13, 3)), to_timestamp_millis(1500.9::DECIMAL(6, 1));
--> ["2024-08-21T04:21:14.062", "1970-01-01T00:00:01.500"]

SELECT regexp_like(repeat('word ', 40) || 'é', '^[[:print:][:space:]]+$');
--> [false]

-- No way of comparing rounds a fraction away.
SELECT CASE v WHEN 1 THEN 'same' END, CASE 1::DECIMAL(9) WHEN '0.6' THEN 'same' END, [v] = [1],
       '0.6' IN (2, 1::DECIMAL(9))
FROM (SELECT '1.5'::VARIANT AS v);
--> [null, null, false, false]

-- Each row draws its own random value, wherever the call stands.
SELECT count(*) BETWEEN 1 AND 999 FROM (SELECT 1 AS k) x, unnest(range(1000)) e WHERE random() < 0.5;
--> [true]

SELECT count(*) BETWEEN 1 AND 999 FROM (SELECT 1 AS k) x, range(1000) e WHERE random() < 0.5;
--> [true]

SELECT count(*) BETWEEN 1 AND 999 FROM (SELECT 1 AS k) x JOIN range(1000) e ON random() < 0.5;
--> [true]

SELECT count(DISTINCT r) FROM (SELECT random()+1+1+1+1+1+1+1+1+1+1+1+1+1 AS r FROM range(100));
--> [100]

SELECT random() AS r FROM range(6) ORDER BY -r;
--! draw the random value of an alias anew
