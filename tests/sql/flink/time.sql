SELECT DATE_FORMAT(TIMESTAMP '2024-03-05 13:02:03.5', 'EEEE, MMMM d ''at'' h:mm a, D%, s.SS XXX') AS a FROM logs
--> {"a": "Tuesday, March 5 at 1:02 PM, 65%, 3.50 Z"}

SELECT DATE_FORMAT(eventtimestamp, 'yyyy-MM-ddTHH') AS a FROM logs
--! quote letters

SELECT UNIX_TIMESTAMP('05/Mar/2024:10:00:00 -0100', 'dd/MMM/yyyy:HH:mm:ss Z') AS a, TO_DATE('30.02.2024', 'dd.MM.yyyy') AS b, TO_TIMESTAMP('soon') AS c FROM logs
--> {"a": 1709636400}

SELECT TIMESTAMPDIFF(MONTH, DATE '2024-03-15', DATE '2024-01-16') AS a, TIMESTAMPDIFF(HOUR, TIMESTAMP '2024-01-01 02:59:00', TIMESTAMP '2024-01-01 00:00:00') AS b, DAYOFWEEK(DATE '2024-03-03') AS c FROM logs
--> {"a": -1, "b": -2, "c": 1}

-- New York's clocks skip 02:30 on the first of these days, and show 01:30 twice on the second.
SELECT CONVERT_TZ('2024-03-10 02:30:00', 'America/New_York', 'UTC') AS a, CONVERT_TZ('2024-11-03 01:30:00', 'America/New_York', 'UTC') AS b, CONVERT_TZ('2024-01-01 00:00:00', 'UTC', 'GMT-8') AS c FROM logs
--> {"a": "2024-03-10 07:30:00", "b": "2024-11-03 06:30:00", "c": "2023-12-31 16:00:00"}

SELECT LOCALTIME >= TIME '00:00:00' AS a FROM logs;
--> {"a": true}
