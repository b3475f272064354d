-- Ties go to the first row, and a row with a NULL does not count.
SELECT max_by(k, n), min_by(k, n), arg_max(n, [k]), any_value(k), count_if(n > 1), count_if(n > 9)
FROM (VALUES (NULL, 9), ('a', 2), ('b', 2), ('c', 1), ('d', NULL)) t(k, n);
--> ["a", "c", 1, "a", 3, 0]

SELECT max_by(k, n), any_value(k), count_if(n > 1) FROM (VALUES ('a', 1)) t(k, n) WHERE n > 1;
--> [null, null, 0]

SELECT max_by(k, to_u256(n)) OVER w, any_value(k) OVER w, count_if(k = 'a') OVER w
FROM (VALUES (1, NULL, '1'), (2, 'a', '10'), (3, 'b', '9'), (4, 'c', '8')) t(i, k, n)
WINDOW w AS (ORDER BY i ROWS 1 PRECEDING);
--> [null, null, 0]
--> ["a", "a", 1]
--> ["a", "a", 1]
--> ["b", "b", 0]

SELECT count_if(k) FROM (VALUES ([1])) t(k);
--! nullif

SELECT value, range, range.value * 2 AS twice FROM range(1, 3);
--> [1, 1, 2]
--> [2, 2, 4]

SELECT d, n FROM generate_series(DATE '2024-02-28', DATE '2024-02-29', INTERVAL '1 day') s(d)
LEFT JOIN (VALUES (DATE '2024-02-29', 7)) t(day, n) ON day = d;
--> ["2024-02-28", null]
--> ["2024-02-29", 7]

SELECT n, i FROM (VALUES (1), (2)) t(n), range(n) r(i);
--> [1, 0]
--> [2, 0]
--> [2, 1]

SELECT DISTINCT ON (k) n AS latest FROM (VALUES ('b', 1), ('a', 2), ('b', 3), (NULL, 0)) t(k, n)
ORDER BY latest DESC;
--> [3]
--> [2]
--> [0]

SELECT * FROM (SELECT DISTINCT ON (1, n % 2) k FROM (VALUES ('a', 1), ('a', 3), ('a', 2)) t(k, n));
--> ["a"]
--> ["a"]

SELECT DISTINCT ON (count(*)) k FROM (VALUES ('a'), ('b'), ('c'), ('c')) t(k) GROUP BY k
ORDER BY k DESC LIMIT 5;
--> ["c"]
--> ["b"]

SELECT last_value(x IGNORE NULLS) OVER w, lag(x) IGNORE NULLS OVER w, lag(x, 2, 0) IGNORE NULLS OVER w,
       lead(x) IGNORE NULLS OVER w, lag(x, -2) IGNORE NULLS OVER w AS ahead,
       nth_value(x, 2) IGNORE NULLS OVER w, first_value(x) IGNORE NULLS OVER (ORDER BY i ROWS 1 PRECEDING)
FROM (VALUES (1, NULL), (2, 20), (3, NULL), (4, NULL), (5, 50), (6, 60)) t(i, x)
WINDOW w AS (ORDER BY i) ORDER BY i;
--> [null, null, 0, 20, 50, null, null]
--> [20, null, 0, 50, 60, null, 20]
--> [20, 20, 0, 50, 60, null, 20]
--> [20, 20, 0, 50, 60, null, null]
--> [50, 20, 0, 60, null, 50, 50]
--> [60, 50, 20, null, null, 50, 50]

SELECT last_value(x) IGNORE NULLS, last_value(x ORDER BY i DESC) IGNORE NULLS, last_value(x) RESPECT NULLS
FROM (VALUES (1, NULL), (2, 20), (3, 30), (4, NULL)) t(i, x);
--> [30, 20, null]

SELECT sum(x) IGNORE NULLS FROM (VALUES (1)) t(x);
--! takes no IGNORE NULLS

SELECT lag(x, x) IGNORE NULLS OVER () FROM (VALUES (1)) t(x);
--! written out

SELECT $1;
--! only turbo_query

-- A list that is indexed beside an UNNEST.
SELECT l[i].a, array_element(l, i).a AS same, l[i].b[i]
FROM (VALUES ([{a: 'x', b: [1, 2]}, NULL, {a: 'z', b: [3]}])) t(l), UNNEST([1, 2, -1, 0, 4, -4, NULL]) u(i);
--> ["x", "x", 1]
--> [null, null, null]
--> ["z", "z", 3]
--> [null, null, null]
--> [null, null, null]
--> [null, null, null]
--> [null, null, null]

SELECT l[i], e FROM (VALUES ([[1], [2, 3]]), (NULL), ([[4]])) t(l), range(1, 3) r(i), UNNEST(l[i]) u(e)
WHERE l[i][1] <> 1;
--> [[2, 3], 2]
--> [[2, 3], 3]
--> [[4], 4]

-- Long lists of constants.
SELECT x = 1 OR x = 2 OR 3 = x OR x > 90 OR x = 5 OR x = 6 OR x = 7 OR x = 8,
       x <> 1 AND x <> 2 AND x <> 3 AND x <> 4 AND x <> 5 AND x <> 6 AND x <> 7 AND x <> NULL
FROM (VALUES (3), (9), (99), (NULL)) t(x);
--> [true, false]
--> [false, null]
--> [true, null]
--> [null, null]

SELECT array_has(range(100), x), x = ANY (range(100)), x <> ALL (range(100)),
       x <> ALL (array_append(range(100), NULL)), array_has_any([x, 200], range(100)),
       array_has(range(x, 200), 4)
FROM (VALUES (0), (5), (100), (NULL), (4)) t(x);
--> [true, true, false, false, true, true]
--> [true, true, false, false, true, false]
--> [false, false, true, null, false, false]
--> [null, null, null, null, false, null]
--> [true, true, false, false, true, true]

-- FILTER holds in a frame whose start moves.
SELECT max(x) FILTER (WHERE x < 2) OVER w, min(7) FILTER (WHERE x < 2) OVER w FROM range(4) r(x)
WINDOW w AS (ORDER BY x ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) ORDER BY x;
--> [0, 7]
--> [1, 7]
--> [1, 7]
--> [null, null]

SELECT lag(x, 1, 0) IGNORE NULLS OVER (ORDER BY x) FROM (VALUES ('007'), ('010')) v(x) ORDER BY x;
--> ["0"]
--> ["007"]

SELECT nth_value(x, -1) OVER (ORDER BY x) FROM range(2) r(x);
--! counts from 1
