-- In plain SQLite a list, a struct or a map is JSON text, and its type is judged from that.
SELECT array_sort('[10, 9, null]'), make_array(1, 'a'), array_length('[[1, 2]]', 2), range(3);
--> [null,9,10]|["1","a"]|2|[0,1,2]

SELECT array_has('["a", "\u00e9"]', 'é'), array_position('[1.5, 2]', 2), array_max('[1, 3]');
--> 1|2|3

SELECT array_filter('[{"a": 1}, {"a": 2}]', 'a', 2), array_filter('[]', 'a', 1),
       array_filter_first('[{"ok":false},{"ok":true}]', 'ok', TRUE);
--> [{"a": 2}]|[]|{"ok":true}

SELECT map_keys('{"a": 1, "b": 2}'), map_extract('{"a": 1}', 'a'), cardinality('{"a": 1}'),
       get_field('{"a": {"b": 1}}', 'a'), zip_arrays('[1]', '["a"]');
--> ["a","b"]|[1]|1|{"b": 1}|[{"f0":1,"f1":"a"}]

SELECT turbo_get('{"a": [1, 2]}', 'BIGINT', 'a', -1), turbo_get('{"a": [1]}', 'BIGINT', 'a', 2);
--> 2|NULL

SELECT array_length('[1, 2');
--! array_length

-- SQLite's own JSON functions stay as they are.
SELECT json_object('b', 1, 'a', '[1]'), turbo_json_object('b', 1, 'a', '[1]');
--> {"b":1,"a":"[1]"}|{"a":[1],"b":1}

SELECT json_value(column1, column2) FROM (VALUES ('{"a": 2.50}', '$.a'), ('[7]', '$[0]'), ('{', '$'));
--> 2.5
--> 7
--> NULL

SELECT turbo_get('[[[[[["', 'VARCHAR', 1, 1, -1, 'a'), turbo_get('', 'VARCHAR', 1);
--> NULL|NULL

SELECT turbo_array_agg(column1) FROM (VALUES (1), ('007'));
--! text is mixed

SELECT turbo_arrange('array_agg', 0, column1, 1) FROM (VALUES (''), ('aaaa'));
--! the same in every row
