-- turbo_query and turbo_rewrite, over ordinary tables.

CREATE TABLE t(id INTEGER, amount U256_TEXT, note TEXT COLLATE NOCASE);
INSERT INTO t VALUES (1, '340282366920938463463374607431768211456', 'A'), (2, '9', 'a');
CREATE VIRTUAL TABLE temp.q USING turbo_query(
    'SELECT id, amount * 2 AS twice, [id, 0][1] AS first, note = ''a'' AS is_a FROM t');
SELECT * FROM q;
SELECT group_concat(type, ' ') FROM pragma_table_info('q');
INSERT INTO t VALUES (3, NULL, NULL);
SELECT count(*) FROM q a, q b;
--> 1|680564733841876926926749214863536422912|1|0
--> 2|18|2|1
--> BIGINT U256_TEXT BIGINT BOOLEAN
--> 9

CREATE TABLE t(n INTEGER);
INSERT INTO t VALUES (1), ('many');
CREATE VIRTUAL TABLE temp.q USING turbo_query('SELECT sum(n) FROM t');
SELECT * FROM q;
--! t\.n: .*many

-- Columns without a declared type take that of their values.
CREATE TABLE t(a, b, c);
INSERT INTO t VALUES (NULL, 1, NULL), (3, 2.5, NULL);
CREATE VIRTUAL TABLE temp.q USING turbo_query('SELECT a / 2, b / 2, c || ''x'' FROM t');
SELECT * FROM q;
--> NULL|0.5|NULL
--> 1|1.25|NULL

CREATE TABLE t(a);
INSERT INTO t VALUES (9007199254740993), (0.5);
CREATE VIRTUAL TABLE temp.q USING turbo_query('SELECT a FROM t');
SELECT * FROM q;
--! t\.a: 9007199254740993 would lose digits

CREATE TEMP VIEW v AS SELECT turbo_rewrite('SELECT * FROM v') AS x;
SELECT * FROM v;
--! a query reads itself

-- One query reads another, with its types.
CREATE VIRTUAL TABLE temp.a USING turbo_query('SELECT {n: [to_u256(7)]} AS s');
CREATE VIRTUAL TABLE temp.b USING turbo_query('SELECT s.n[1] - 2 FROM a');
SELECT * FROM b;
--> 5

-- A table may have the name of one of our stages, or hide another in a later database.
CREATE TABLE q1("a ""b""; c" TEXT);
CREATE TEMP TABLE q1("a ""b""; c" TEXT);
INSERT INTO main.q1 VALUES ('main');
INSERT INTO temp.q1 VALUES ('temp');
CREATE VIRTUAL TABLE temp.q USING turbo_query('SELECT * FROM q1 UNION ALL SELECT * FROM main.q1');
SELECT * FROM q;
--> temp
--> main

CREATE VIRTUAL TABLE temp.q USING turbo_query('SELECT * FROM nowhere');
--! query:1:15: no such table: nowhere

CREATE VIRTUAL TABLE temp.q USING turbo_query(SELECT 1);
--! in single quotes

CREATE TABLE b(n INT);
CREATE VIRTUAL TABLE a USING turbo_query('SELECT n FROM b');
DROP TABLE b;
CREATE VIRTUAL TABLE b USING turbo_query('SELECT n FROM a');
SELECT * FROM b;
--! reads itself

-- A database's own views cannot run a query, which could read files.
CREATE VIRTUAL TABLE q USING turbo_query('SELECT 1');
CREATE VIEW v AS SELECT * FROM q;
SELECT * FROM v;
--! unsafe use

SELECT turbo_rewrite('SELECT 1 + 2 AS n');
--> SELECT turbo_call('add(BIGINT, BIGINT)', 1, 2)

SELECT turbo_rewrite('SELECT lowr(1)');
--! did you mean.*lower

SELECT c0, c1, c2 FROM turbo_unnest('STRUCT<c1 BIGINT, c2 VARCHAR>', '[1,2]', '["a"]');
--> 1|1|a
--> 2|2|NULL

SELECT c0 FROM turbo_unnest('BIGINT', '[1]');
--! a list for each field

-- A forged call site is checked like any other call.
SELECT turbo_call('add(U256, U256)', 1, 2);
--! malformed|is no|must be

SELECT turbo_call('fetch_abi(VARCHAR, VARCHAR)', 'abi.json', 'raw');
--! cannot be called this way
