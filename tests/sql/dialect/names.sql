-- How names are found, and what result columns are called.

SELECT blockTime, "blockTime" AS exact FROM (SELECT 5 AS "blockTime");
--> [5, 5]

SELECT "blocktime" FROM (SELECT 5 AS "blockTime");
--! unknown column 'blocktime'

SELECT ab FROM (SELECT 1 AS "Ab", 2 AS "aB");
--! ambiguous(.|\n)*"Ab" or "aB"

SELECT window, end - offset, CASE WHEN limit > 0 THEN end END AS e
FROM (SELECT 1 AS window, 5 AS end, 2 AS offset, 1 AS limit);
--> [1, 3, 5]

SELECT sendr FROM (SELECT 1 AS sender);
--! did you mean.*sender

SELECT "text";
--! single quotes

SELECT 1 AS a WHERE a = 1;
--! unknown column 'a'

SELECT 1 AS a, 2 AS a;
--! duplicate column name 'a'

SELECT a.x, b.x FROM (SELECT 1 AS x) a, (SELECT 2 AS x) b;
--> [1, 2]

SELECT * FROM (SELECT 1 AS x) a, (SELECT 2 AS x) b;
--> [1, 2]

SELECT x FROM (SELECT 1 AS x) a, (SELECT 2 AS x) b;
--! write a.x or b.x

-- A table's column comes before a column's field.
SELECT t.a, t.t.a AS field, t.b FROM (SELECT 1 AS a, {a: 2, b: 3} AS t) t;
--> [1, 2, 3]

SELECT s.* EXCEPT (b) REPLACE (s.a + 1 AS a) FROM (SELECT {a: 1, b: 2, c: 3} AS s);
--> [2, 3]

SELECT * EXCEPT (nope) FROM (SELECT 1 AS a);
--! unknown column 'nope'

-- The keys of a map are data, so their case is kept.
SELECT m.userId, m.userid AS other FROM (SELECT MAP {'userId': 7} AS m);
--> [7, null]

SELECT struct(1 AS one, 'x');
--> [{"one": 1, "c1": "x"}]

SELECT s.nam FROM (SELECT {name: 1} AS s);
--! no field 'nam'(.|\n)*name

SELECT lowr('A');
--! unknown function(.|\n)*lower

SELECT sqlite_version();
--! unknown function

WITH a(x, y) AS (SELECT 1, 2), b AS (WITH a AS (SELECT 9 AS x) SELECT x FROM a)
SELECT a.x, y, b.x AS inner_x FROM a, b;
--> [1, 2, 9]

WITH a(x, y) AS (SELECT 1) SELECT * FROM a;
--! 2 names for 1 columns

-- Topics are a list, however a dump spells them.
SELECT t[1], t[2], t[-1], t[0], t[3]
FROM (VALUES ('0xa,0xb'), ('["0xa", "0xb"]'), (''), ('[]'), (NULL)) v(t);
--> ["0xa", "0xb", "0xb", null, null]
--> ["0xa", "0xb", "0xb", null, null]
--> [null, null, null, null, null]
--> [null, null, null, null, null]
--> [null, null, null, null, null]

-- Habits from other dialects get a message, not an empty result.
SELECT 1 FROM (SELECT '0xab' AS address) WHERE address IN (0xab);
--! in quotes

SELECT s = X'6162', b = 0x6162 FROM (SELECT 'ab' AS s, 'ab'::BYTEA AS b);
--> [true, true]

SELECT 1 FROM (SELECT '0xab' AS address) WHERE address = "0xab";
--! single quotes

SELECT ‘a’;
--! typographic quote

SELECT '{}' ->> 'a';
--! json_value

SELECT 1 ISNULL;
--! IS NULL

SELECT * FROM (SELECT 1 AS a) OUTER JOIN (SELECT 1 AS b) ON a = b;
--! this kind of join

WITH a AS (SELECT 1 AS x), "A" AS (SELECT 2 AS x) SELECT x FROM a;
--> [1]

-- An interval's unit is no alias.
SELECT DATE '2024-01-01' + INTERVAL '1' QUARTER, (INTERVAL 5 MIN) = INTERVAL '300' SECONDS,
       DATE '2024-01-01' + INTERVAL '1 day' d;
--> ["2024-04-01", true, "2024-01-02"]

WITH "a.b" AS (SELECT 1 AS x, {y: 2} AS s) SELECT a.b.x, b.x AS again, a.b.s.y FROM a.b;
--> [1, 1, 2]

WITH "a.b" AS (SELECT 1 AS x) SELECT a.b.*, a.b.x AS y FROM "a.b" GROUP BY a.b.x;
--> [1, 1]

WITH "a.b" AS (SELECT 1 AS x) SELECT a.b.y FROM a.b;
--! unknown column 'y'
