SELECT lower('ΟΔΟΣ ΣΟΦΟΣ.'), upper('ﬁn ŉ'), lower('İ'), initcap('élan-VITAL o''neil 3rd');
--> ["οδος σοφος.", "FIN ʼN", "i̇", "Élan-Vital O'Neil 3rd"]

SELECT substr('héllo', 0, 3), substr('héllo', -5, 3), substr('héllo', 9), substr('héllo', 2, 9223372036854775807);
--> ["hé", "", "", "éllo"]

SELECT substr('hello', 3, -1);
--! negative length

SELECT left('héllo', -2), right('héllo', -2), left('é', 9), right('é', 0), reverse('a🦊é');
--> ["hél", "llo", "é", "", "é🦊a"]

SELECT lpad('é', 4, 'ñb'), rpad('héllo', 2), lpad('a', -1), lpad('a', 3, ''), lpad(7, 3, '0');
--> ["ñbñé", "hé", "", "a", "007"]

SELECT btrim('éaé', 'é'), ltrim('  a '), rtrim('a', ''), trim(LEADING 'x' FROM 'xax');
--> ["a", "a ", "a", "ax"]

SELECT replace('aaa', 'aa', 'b'), replace('éa', '', '-'), translate('abca', 'aab', 'xy'), overlay('abc' PLACING 'é' FROM 2);
--> ["ba", "-é-a-", "xcx", "aéc"]

SELECT concat('a', NULL, 1, true, 1.5), concat_ws(NULL, 'a'), 'a' || NULL, elt(3, 'a', 'b');
--> ["a1true1.5", null, null, null]

SELECT split_part('a::b', '::', 2), split_part('a', ',', 2), split_index('a', ',', 1), substr_index('a.b.c', '.', -2);
--> ["b", "", null, "b.c"]

SELECT split('', ','), split('é🦊', ''), string_to_array('ab', NULL), split_string_to_array('a  b');
--> [[""], ["é", "🦊"], ["a", "b"], ["a", "", "b"]]

SELECT instr('aaaa', 'aa', 1, 3), instr('ébéb', 'b', -1), instr('ébéb', 'b', -2), instr('a', 'a', 1, 0), locate('b', 'abab', 3), position('b' IN 'éb');
--> [3, 4, 2, null, 4, 2]

SELECT levenshtein('kitten', 'sitting'), levenshtein('', 'é🦊'), find_in_set('', 'a,,b'), ascii(''), chr(129418);
--> [3, 2, 2, 0, "🦊"]

SELECT chr(55296);
--! invalid Unicode code point

SELECT upper(1);
--! upper

-- Limits
SELECT repeat('a', 1000000000000);
--! limit of 256 MiB

SELECT repeat('a', 1e12);
--! repeat

SELECT lpad('a', 9223372036854775807, 'é');
--! limit of 256 MiB

SELECT levenshtein(repeat('a', 20000), repeat('b', 20000));
--! too long

-- The halves of a surrogate pair are one character, and half of one is none.
SELECT E'\ud83d\ude00', E'\U0000d83d\U0000de00', E'\ud83d\u0041', E'\ude00\ud83d';
--> ["😀", "😀", "\ufffdA", "\ufffd\ufffd"]

SELECT split_part('a:::b', '::', -1), split_part('a:::b', '::', -2), substr_index('a:::b', '::', -1);
--> ["b", "a:", "b"]
