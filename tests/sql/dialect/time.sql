SELECT to_timestamp(-1), to_timestamp(1.5), to_timestamp_millis(-1), to_timestamp('2024-03-05T10:00:00+05:30'), to_date(19787);
--> ["1969-12-31T23:59:59", "1970-01-01T00:00:01.500", "1969-12-31T23:59:59.999", "2024-03-05T04:30:00", "2024-03-05"]

SELECT to_timestamp(1724214074062);
--! overflow[\s\S]*to_timestamp_millis

SELECT to_timestamp('5 Mar 24 1:02pm', '%F', '%d %b %y %I:%M%p'), to_date('2024 10 Tue', '%Y %W %a'), to_unixtime('2024-03-05 10:00 -0100', '%F %R %z');
--> ["2024-03-05T13:02:00", "2024-03-05", 1709636400]

SELECT to_date('Mon 2024-03-05', '%a %F');
--! does not fit

SELECT to_timestamp('2024-02-30');
--! invalid timestamp

SELECT to_char(DATE '2024-03-05', '%e %B %Y, day %j'), to_char(to_timestamp_millis(62), '%T%.3f|%.f|%6f');
--> [" 5 March 2024, day 065", "00:00:00.062|.062|062000"]

SELECT to_char(now(), '%Q');
--! invalid format specifier

SELECT date_part('dow', t), date_part('week', t), date_part('isoyear', t), date_part('millisecond', t), EXTRACT(EPOCH FROM t)
FROM (SELECT TIMESTAMP '2021-01-03 01:02:03.5' AS t);
--> [0, 53, 2020, 3500, 1609635723.5]

SELECT date_part('fortnight', now());
--! unsupported part

SELECT date_trunc('quarter', t), date_trunc('week', t), date_bin(INTERVAL '7 hours', t), date_bin(INTERVAL '5 months', t)
FROM (SELECT TIMESTAMP '1969-12-31 23:59:59.5' AS t);
--> ["1969-10-01T00:00:00", "1969-12-29T00:00:00", "1969-12-31T17:00:00", "1969-08-01T00:00:00"]

SELECT DATE '2024-01-31' + INTERVAL '1 month', DATE '2024-03-01' - DATE '2024-02-01', TIME '23:00:00' + INTERVAL '2 hours', TIMESTAMP '2024-03-01' - INTERVAL '1.5 days';
--> ["2024-02-29", 29, "01:00:00", "2024-02-28T12:00:00"]

SELECT TIMESTAMP '2262-01-01' + INTERVAL '1 year';
--! overflow

SELECT make_date(2023, 2, 29);
--! invalid date

SELECT convert_tz(TIMESTAMP '2024-07-01 12:00:00', 'Europe/Lisbon', '-03:00');
--> ["2024-07-01T08:00:00"]

SELECT convert_tz(now(), 'UTC', '../../../etc/passwd');
--! unknown time zone

-- Intervals compare by their length, however that is divided.
SELECT gap > INTERVAL '1 day', gap = INTERVAL '2 days', -gap < INTERVAL '-1 day',
       gap BETWEEN INTERVAL '1 day' AND INTERVAL '1 month', greatest(gap, INTERVAL '1 day'),
       array_has([INTERVAL '2 days'], gap), array_sort([gap, INTERVAL '1 day'])
FROM (SELECT TIMESTAMP '2024-01-03 00:00:00' - TIMESTAMP '2024-01-01 00:00:00' AS gap);
--> [true, true, true, true, "48 hours", true, ["1 days", "48 hours"]]

SELECT min(x::INTERVAL), max(x::INTERVAL), max(DISTINCT x::INTERVAL), min(x), max(NULL) IS NULL
FROM (VALUES ('48 hours'), ('1 day'), (NULL), ('1 month'), ('40 days')) t(x);
--> ["1 days", "40 days", "40 days", "1 day", true]

SELECT max(x::INTERVAL) OVER (ORDER BY n ROWS 1 PRECEDING)
FROM (VALUES (1, '48 hours'), (2, '1 day'), (3, '1 hour')) t(n, x) ORDER BY n;
--> ["48 hours"]
--> ["48 hours"]
--> ["1 days"]

SELECT to_date('2024-06-01 01:30 +0900', '%F %R %z'), to_date('2024-12-31T22:00:00-05:00', '%+'), to_time('01:30 +0900', '%R %z');
--> ["2024-05-31", "2025-01-01", "01:30:00"]

SELECT INTERVAL '0.333333333333 day', INTERVAL '-1.0000000005 hour', INTERVAL '0.999999999999 month', INTERVAL '0.5000000000000000000001 year';
--> ["7 hours 59 mins 59.999999971 secs", "-1 hours -0.000001800 secs", "29 days 23 hours 59 mins 59.999997408 secs", "6 mons"]

SELECT make_date('2024', '02', 29), make_time(7, '30', '05'), make_date('2024', NULL, 1), to_timestamp_ltz(1500), to_timestamp_ltz(60, 0);
--> ["2024-02-29", "07:30:05", null, "1970-01-01T00:00:01.500", "1970-01-01T00:01:00"]

SELECT make_date('2024', 'May', 1);
--! cannot parse 'May'

SELECT '2024/03/04'::DATE, '2024.3.4'::DATE, '2024/3/4 05:06:07'::TIMESTAMP, to_date('2024/03/04'), TRY_CAST('2024/03-04' AS DATE);
--> ["2024-03-04", "2024-03-04", "2024-03-04T05:06:07", "2024-03-04", null]

SELECT '03/04/2024'::DATE;
--! day or the month is first: to_date

SELECT '3.4.24 10:00'::TIMESTAMP;
--! day or the month is first: .*to_timestamp

SELECT 'March 4, 2024'::DATE;
--! to_date

SELECT to_char(now(), '%[');
--! invalid format specifier

-- Text is not cut to the unit of the timestamp that it is compared with.
SELECT t = '1970-01-01 00:00:00.5', t < '1970-01-01 00:00:00.000001', t >= s, t < '2500-01-01'
FROM (SELECT from_unixtime(0) AS t, '1970-01-01 00:00:00.5' AS s);
--> [false, true, false, true]
