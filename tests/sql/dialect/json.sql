-- No digit is lost.
SELECT json_value('{"a": 123456789012345678901234567890}', '$.a'), json_value('[0.10000000000000000001]', '$[0]'),
       parse_json('[123456789012345678901234567890, 0.10000000000000000001, 2.50, 1e2]'),
       json_exists('[9007199254740993]', '$[?(@ == 9007199254740992)]');
--> ["123456789012345678901234567890", "0.10000000000000000001", "[123456789012345678901234567890,0.10000000000000000001,2.5,100.0]", false]

SELECT json_value('[2.0]', '$[0]'), json_value('[1e3]', '$[0]'), json_value('{"a": 1, "a": 2}', '$.a'),
       json_value({a: [true]}, '$.a[0]'), json_value('[41]', '$[0]', 'INT') + 1;
--> ["2", "1000", "2", "true", 42]

SELECT json_value('[{"k": "a", "v": 1}, {"k": "b", "v": 2}]', '$[?(@.k == "b")].v'),
       json_value('[1, 2]', '$[*]'), json_query('[{"v": 1}, {"v": [2]}]', '$[*].v'),
       json_query('{"a": "x"}', '$.a'), json_query('{"a": "x"}', '$.a', 'STRING');
--> ["2", null, "[1,[2]]", "x", null]

SELECT json_value('{}', 'lax $.a', 'STRING', 'DEFAULT', 'empty', 'DEFAULT', 'error'),
       json_value('{}', 'strict $.a', 'STRING', 'DEFAULT', 'empty', 'DEFAULT', 'error'),
       json_value('["x"]', '$[0]', 'BIGINT', 'NULL', NULL, 'DEFAULT', -1);
--> ["empty", "error", -1]

SELECT json_value('{', '$.a', 'STRING', 'NULL', NULL, 'ERROR', NULL);
--! invalid JSON

SELECT json_exists('{}', '$.a', 'MAYBE');
--! invalid option 'MAYBE'

-- A bad literal path is refused though no row reaches it.
SELECT json_value('{}', '$.a[x]') WHERE false;
--! invalid JSON path.*character 5

SELECT parse_json('{"b": {"z": 1, "\u0061": "\/"}, "a": 1, "a": 2}'), is_json(repeat('[', 100000));
--> ["{\"a\":2,\"b\":{\"a\":\"/\",\"z\":1}}", false]

SELECT parse_json('[1, x]');
--! byte 5.*invalid JSON

SELECT json_object('n', to_u256(5), 'raw', X'01FF', 'day', DATE '2024-01-02', 'nan', 0.0 / 0, 1, {b: 1, a: 2});
--> ["{\"1\":{\"a\":2,\"b\":1},\"day\":\"2024-01-02\",\"n\":\"5\",\"nan\":null,\"raw\":\"0x01ff\"}"]

SELECT json_quote('😀/'), json_unquote(json_quote('😀/')), json_unquote('"a" "b"');
--> ["\"\\ud83d\\ude00\\/\"", "😀/", "\"a\" \"b\""]

SELECT json_arrayagg_null_on_null(v), json_objectagg_absent_on_null(k, v)
FROM (VALUES ('b', 1), ('c', NULL), ('a', 3)) AS t (k, v);
--> ["[1,null,3]", "{\"a\":3,\"b\":1}"]

SELECT json_value('{"a\"b\n": 1}', '$[''a"b\n'']'), json_value('{"a\"b''": 2}', '$[''a"b\'''']'),
       json_exists('[{"k": "\"\t"}]', '$[?(@.k == ''"\t'')]');
--> ["1", "2", true]
