-- Grouping, sorting, joins, sets, subqueries, windows and unnest.

SELECT upper(k) AS u, sum(n) + 1, count(*) FROM (VALUES ('a', 1), ('A', 2), ('b', NULL)) t(k, n)
GROUP BY u ORDER BY 1;
--> ["A", 4, 2]
--> ["B", null, 1]

SELECT k, n FROM (VALUES ('a', 1)) t(k, n) GROUP BY k;
--! must appear in GROUP BY

SELECT 7, count(*) FROM (VALUES (1), (2)) t(n) GROUP BY 1;
--> [7, 2]

SELECT count(*), sum(n), max(n) FROM (VALUES (1)) t(n) WHERE n > 1;
--> [0, null, null]

SELECT 1 FROM (SELECT sum(n) FROM (VALUES (1), (2)) t(n));
--> [1]

SELECT k, sum(n) AS total FROM (VALUES ('a', 1), ('a', 2), ('b', 1)) t(k, n)
GROUP BY ALL HAVING total > 1;
--> ["a", 3]

SELECT s.a.b, count(*) FROM (VALUES ({a: {b: 1}}), ({a: {b: 1}})) t(s) GROUP BY s.a;
--> [1, 2]

SELECT 1 WHERE sum(1) > 0;
--! an aggregate is not allowed in WHERE

SELECT sum(max(1));
--! an aggregate is not allowed in an aggregate

SELECT array_agg(DISTINCT n ORDER BY n DESC), count(DISTINCT [n]) FROM (VALUES (1), (2), (1)) t(n);
--> [[2, 1], 2]

SELECT who, sum(to_u256(v)) AS sent
FROM (VALUES ('a', '9'), ('b', '99999999999999999999999'), ('a', '1'), ('c', '9')) t(who, v)
GROUP BY who ORDER BY sent DESC LIMIT 2;
--> ["b", "99999999999999999999999"]
--> ["a", "10"]

SELECT n FROM (VALUES (2), (NULL), (1)) t(n) ORDER BY n;
--> [1]
--> [2]
--> [null]

SELECT -n AS n FROM (VALUES (1), (2), (3)) t(n) ORDER BY n + 0 OFFSET 1 LIMIT 1;
--> [-2]

SELECT k FROM (VALUES ('x', [10]), ('y', [9])) t(k, l) ORDER BY l;
--> ["y"]
--> ["x"]

SELECT DISTINCT n FROM (VALUES (1, 2)) t(n, m) ORDER BY m;
--! only the selected columns

SELECT 1 ORDER BY 2;
--! no column 2

SELECT 1 LIMIT -1;
--! from 0 up

SELECT * FROM (VALUES (1, 'a'), (2, 'b')) l(id, x) FULL JOIN (VALUES (2, 'c'), (3, 'd')) r(id, y)
USING (id) ORDER BY id;
--> [1, "a", null]
--> [2, "b", "c"]
--> [3, null, "d"]

SELECT x, tag FROM (VALUES (1), (2)) l(x)
LEFT JOIN (SELECT 2 AS x, 'constant' AS tag) r USING (x) ORDER BY x;
--> [1, null]
--> [2, "constant"]

SELECT * FROM (SELECT 1 AS a, 2 AS b) NATURAL JOIN (SELECT 2 AS b, 3 AS c);
--> [1, 2, 3]

SELECT 1 AS n UNION SELECT 1.0 UNION SELECT 2 ORDER BY n DESC;
--> [2.0]
--> [1.0]

SELECT a FROM (SELECT 1 AS a, 1 AS b EXCEPT SELECT 1, 2);
--> [1]

VALUES (1), (2) INTERSECT VALUES (2), (3);
--> [2]

(SELECT n FROM (VALUES (1), (2)) t(n) ORDER BY n DESC LIMIT 1) UNION ALL SELECT 0;
--> [2]
--> [0]

SELECT 1 UNION ALL SELECT 1, 2;
--! has 2 columns, but the first has 1

SELECT n, (SELECT max(m) FROM (VALUES (1), (5)) u(m) WHERE m < n) FROM (VALUES (1), (3), (9)) t(n);
--> [1, null]
--> [3, 1]
--> [9, 5]

SELECT n, (SELECT sum(n + m) FROM (VALUES (1), (2)) u(m)) FROM (VALUES (1), (1), (2)) t(n)
GROUP BY n ORDER BY n;
--> [1, 5]
--> [2, 7]

SELECT (SELECT n FROM (VALUES (1), (2)) t(n));
--! more than one row

SELECT 1 IN (SELECT 1.0), 2 NOT IN (SELECT NULL), EXISTS (SELECT 1 WHERE false), 1 IN ((SELECT 1));
--> [true, null, false, true]

SELECT k, n, sum(n) OVER (PARTITION BY k ORDER BY n), rank() OVER w
FROM (VALUES ('a', 1), ('a', 2), ('b', 2)) t(k, n) WINDOW w AS (ORDER BY n DESC) ORDER BY k, n;
--> ["a", 1, 1, 3]
--> ["a", 2, 3, 1]
--> ["b", 2, 2, 1]

SELECT k, sum(sum(n)) OVER () FROM (VALUES ('a', 1), ('a', 2), ('b', 4)) t(k, n) GROUP BY k
QUALIFY row_number() OVER (ORDER BY sum(n) DESC) = 1;
--> ["b", 7]

SELECT sum(1) OVER (ROWS BETWEEN 1 FOLLOWING AND CURRENT ROW);
--! ends before it starts

SELECT unnest([1, 2]), unnest(['a']), unnest([1, 2]) * 10;
--> [1, "a", 10]
--> [2, null, 20]

SELECT n, x, i FROM (VALUES (1, ['a', 'b']), (2, [])) t(n, l)
LEFT JOIN UNNEST(l) WITH ORDINALITY AS u(x, i) ON true;
--> [1, "a", 1]
--> [1, "b", 2]
--> [2, null, null]

SELECT k, v FROM UNNEST(MAP {'a': to_u256(1)}) AS m(k, v);
--> ["a", "1"]

SELECT unnest('a,b');
--! string_to_array

SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY n) FROM (VALUES (1), (2)) t(n);
--> [1.5]

SELECT * FROM (SELECT 1 AS a) ANTI JOIN (SELECT 1 AS b) ON a = b;
--! this kind of join

SELECT * FROM (VALUES (1)) a(x), (VALUES (2)) b(y) RIGHT JOIN (VALUES (3)) c(z) ON y = z;
--! cannot follow a comma

SELECT 1 INTERSECT ALL SELECT 1;
--! INTERSECT ALL is not supported

-- A join that matches nothing takes no rows from a later outer join.
WITH t(n) AS (VALUES (1), (2))
SELECT a.n, b.n, c.n FROM t a JOIN t b ON a.n = b.n AND 1 = 0 RIGHT JOIN t c ON c.n = a.n ORDER BY 3;
--> [null, null, 1]
--> [null, null, 2]

WITH t(n) AS (VALUES (1), (2))
SELECT (SELECT count(*) FROM t a JOIN t b ON false FULL JOIN t c ON c.n = a.n),
       (SELECT count(*) FROM t a JOIN t b ON NULL LEFT JOIN t c ON true RIGHT JOIN t d ON true FULL JOIN t e ON false),
       (SELECT count(*) FROM t a JOIN t b ON length('a') = 2 RIGHT JOIN t c ON true),
       (SELECT count(*) FROM t a JOIN UNNEST([1]) AS u ON false RIGHT JOIN t c ON true),
       (SELECT count(*) FROM t a RIGHT JOIN t b ON true JOIN t c ON false);
--> [2, 4, 2, 2, 0]

WITH t(n) AS (VALUES (1), (2)), u(n) AS (VALUES (2), (3))
SELECT *, a.n AS first FROM t a JOIN t b USING (n) FULL JOIN u USING (n) ORDER BY 1;
--> [1, 1]
--> [2, 2]
--> [3, null]

-- Nested calls of unnest line up by the outermost.
SELECT unnest([1, 2]), unnest(unnest([[10, 20], [30]]));
--> [1, 10]
--> [2, 20]
--> [1, 30]
--> [2, null]

-- With anything between them, the inner ones run first, together.
SELECT unnest([1, 2]), unnest(array_reverse(unnest([[10, 20], [30]])));
--> [1, 20]
--> [1, 10]
--> [2, 30]

SELECT k.*, k.a + 1 FROM UNNEST([{a: 1, b: 'x'}]) WITH ORDINALITY AS k;
--> [1, "x", 1, 2]

SELECT k.* EXCEPT (a), n.*, whole.* FROM UNNEST([{a: 1, b: 'x'}]) AS k, UNNEST([5]) AS n, UNNEST([{c: 2}]) AS whole(s);
--> ["x", 5, {"c": 2}]

WITH a AS (SELECT 1), A AS (SELECT 2) SELECT * FROM a;
--! two queries called 'a'

WITH a AS (SELECT 1 AS v) SELECT * FROM (WITH a AS (SELECT 2 AS v) SELECT * FROM a);
--> [2]

-- A literal default takes the column's type.
SELECT lag(n::BIGINT UNSIGNED, 1, 0) OVER w, lead(n, 1, '9') OVER w, lag(n::DECIMAL(5, 1), 1, 0) OVER w, lag(n::VARCHAR, 1, 0) OVER w
FROM (VALUES (1), (2)) t(n) WINDOW w AS (ORDER BY n) ORDER BY n;
--> [0, 2, "0.0", "0"]
--> [1, 9, "1.0", "1"]

SELECT count(*) FROM (SELECT INTERVAL '1 month' INTERSECT SELECT INTERVAL '1 month');
--> [1]
