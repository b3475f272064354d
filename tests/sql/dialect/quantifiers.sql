SELECT 5 = ALL([5, 5]), 5 <> ALL([1, 5]), 5 != ALL([1, 2]), 5 > ALL([1, 5]), 5 >= ALL([1, 5]), 5 < ALL([6]), 5 <= ALL([4, 9]);
--> [true, false, true, false, true, true, false]

SELECT 5 = ANY([1, 5]), 5 <> ANY([5, 5]), 5 > ANY([5, 4]), 5 >= SOME([6]), 5 < ANY([5]), 5 <= ANY([1, 5]);
--> [true, false, true, false, false, true]

SELECT 5 > ALL([3, NULL]), 5 > ALL([NULL, 6]), NULL > ALL([1]), NULL > ALL([]), 5 > ALL(NULL::INT[]), 5 = ALL(NULL);
--> [null, false, null, true, null, null]

-- Over a list, ANY passes over NULL elements, as in DataFusion.
SELECT 5 > ANY([6, NULL]), 5 > ANY([NULL, 3]), NULL > ANY([1]), NULL > ANY([]), 5 > ANY(NULL::INT[]);
--> [false, true, null, false, null]

SELECT 9 < ALL(['10', '11']), 1.5 > ALL([1]), to_u256(10) > ALL([9, 2]), DATE '2024-01-02' > ANY(['2024-01-01']),
       [1, 2] > ALL([[1], [0, 9]]), INTERVAL '48 hours' > ALL([INTERVAL '1 day']);
--> [true, true, true, true, true, true]

SELECT 1 > ALL(2);
--! cannot take

-- Over a subquery, both have SQL's rules.
WITH t(x) AS (VALUES (2), (4)), n(x) AS (VALUES (2), (NULL)), e AS (SELECT x FROM t WHERE x > 9)
SELECT v, v > ALL(SELECT x FROM t), v = ALL(SELECT x FROM t), v <> ANY(SELECT x FROM t), v <> ALL(SELECT x FROM t),
       v > ALL(SELECT x FROM n), v > ANY(SELECT x FROM n), v > ALL(SELECT x FROM e), v > ANY(SELECT x FROM e)
FROM (VALUES (2), (5), (NULL)) s(v) ORDER BY v;
--> [2, false, false, true, false, false, null, true, false]
--> [5, true, false, true, true, null, true, true, false]
--> [null, null, null, null, null, null, null, true, false]

WITH t(k, value) AS (VALUES ('a', 1), ('a', 3), ('b', 2))
SELECT k, value FROM t WHERE value >= ALL(SELECT u.value FROM t u WHERE u.k = t.k) ORDER BY k;
--> ["a", 3]
--> ["b", 2]

SELECT 9 < ALL(SELECT x FROM (VALUES ('10'), ('8'), ('90')) t(x));
--! CAST its column

SELECT 1 > ALL(SELECT 0, 2);
--! column

SELECT '0.6' = ANY([1::DECIMAL(5, 0)]), s = ANY([1, 2]) FROM (VALUES ('1.5')) t(s);
--> [false, false]
