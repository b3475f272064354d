SELECT 'a' LIKE 'A', 'a_' LIKE 'a\_', 'ab' LIKE 'a\_', 'é' LIKE '_', 'É' ILIKE 'é', 'a' NOT LIKE '%', NULL LIKE 'a';
--> [false, true, false, true, true, false, null]

SELECT '5%' LIKE '5!%' ESCAPE '!', 'ab' SIMILAR TO 'a', 'ab' SIMILAR TO '(a|c)_', 'a.' SIMILAR TO 'a.', 'ab' SIMILAR TO 'a.';
--> [true, false, true, true, false]

SELECT 'Ab' ~ 'b$', 'Ab' ~* '^a', 'Ab' !~ 'c', E'a\n' ~ 'a$', E'a\n' ~ '(?m)^$', 'é' ~ '^\w$';
--> [true, true, true, false, true, true]

-- Goldsky's short forms replace every match, literally; DataFusion's longer ones do neither.
SELECT regexp_replace('a1b2', '(\d)', '$1'), regexp_replace('a1b2', '(\d)', '<\1>', ''), regexp_replace('a1', '(?P<n>\d)', '${n}$$', 'g');
--> ["a$1b$1", "a<1>b2", "a1$"]

SELECT regexp_replace('abc', 'b*', '-'), regexp_count('é🦊', ''), regexp_extract_all('a1b', '[a-z](\d)?'), regexp_match('ab', 'c');
--> ["-a-c-", 3, ["1", null], null]

-- Where Rust and PCRE2 read a pattern differently
SELECT regexp_substr('aaaaa', 'a{2}+'), regexp_substr('aaa', 'a++a'), regexp_substr('é1', '(?u)\pL\x31'), regexp_substr('éa', '[[:alpha:]]'), regexp_substr('a-b', '[\w-]+'), regexp_substr('an ant', '\<an\b{end}.');
--> ["aaaa", "aaa", "é1", "a", "a-b", "an "]

SELECT regexp_substr('a', '('), regexp_substr('ab', 'a(?=b)'), regexp_substr('aa', '(a)\1'), regexp_substr('a{', 'a{'), regexp_substr('a', '(?>a)');
--> [null, null, null, null, null]

SELECT regexp_like('a', '(');
--! invalid regular expression

SELECT regexp_like('a', 'a', 'q');
--! invalid flags

-- Long subjects are no reason to give up.
SELECT regexp_like(repeat('ab', 200000), '^(a|b)*$'), regexp_like(repeat('a', 1000000) || 'fo', '.*foo'), repeat('a', 1000000) LIKE '%a%a%a%a%a%b%';
--> [true, false, false]

-- Limits
SELECT regexp_like(repeat('a', 40) || '!', '(a+)+$');
--! backtracking limit

-- No one place takes long here, but there are very many.
SELECT regexp_like(repeat(repeat('a', 20) || '!', 50000), '(a+)+$');
--! backtracking limit

SELECT regexp_like(repeat('ab', 5000000), '^(a|b)*$');
--! backtracking limit

SELECT regexp_like('a', repeat('(', 251) || repeat(')', 251));
--! groups nest more than 250 deep

SELECT regexp_like('a', repeat('[', 33) || 'a' || repeat(']', 33));
--! classes nest more than 32 deep

SELECT 'a' LIKE ('%' || repeat('_', 1025) || '%');
--! at most 1024 bytes

SELECT regexp_like('ab', 'A', f), regexp_match('ab', '(b)', f), regexp_count('aA', 'a', 1, f), regexp_instr('Aa', 'a', 1, 1, f),
       regexp_replace('a', 'a', 'b', f), regexp_like(NULL, 'a', f), regexp_count('a', 'a', NULL, f)
FROM (SELECT NULL::VARCHAR AS f);
--> [false, ["b"], 1, 2, null, null, null]

SELECT regexp_replace('a/b', '(\w)/(\w)', '\\2-\1', ''), regexp_replace('a', '(a)', '\\\1\\x', '');
--> ["b-a", "\\a\\\\x"]

SELECT regexp_count('ÉaB1', '\p{Uppercase_Letter}'), regexp_count('ÉaB1', '\P{letter}'), regexp_count('ÉaB1', '[\p{gc=Lu}\p{Decimal Number}]'),
       regexp_count('ÉaB1', '\p{General_Category!=Ll}'), regexp_count('aB', '\p{IsLowercaseLetter}'), regexp_count('aβ', '\p{Script=Greek}'),
       regexp_count('名、前。', '\p{Han}'), regexp_count('a$€', '\p{Currency_Symbol}'), regexp_count('aé1', '\pL');
--> [2, 1, 3, 3, 1, 1, 2, 2, 2]

SELECT regexp_like('é', '\p{Lu}', 'i'), 'a' ~ '(?i)\p{Lu}', 'aa' ~ '(?i:a)\p{Lu}', 'aa' ~ '((?i)a)\p{Lu}', 'a' ~* '(?-i)\p{Lu}';
--> [true, true, false, false, false]

SELECT 'a' ~ '\p{Lettre}';
--! unknown property

-- A combining mark is part of a word, and a fraction is not.
SELECT regexp_count(s, '\w+'), regexp_count(s, '\W'), regexp_count(s, '[\w-]+'), regexp_count(s, '[^\W\d]+'), regexp_count(s, '[\W.]'),
       regexp_count(s, '\b'), regexp_count(s, '\<'), regexp_count(s, '\>'), regexp_count('ते', '\B'), '½' ~ '\w'
FROM (VALUES ('नमस्ते दुनिया-1'), ('hello there-1')) t(s);
--> [3, 2, 2, 2, 2, 6, 3, 3, 1, false]
--> [3, 2, 2, 2, 2, 6, 3, 3, 1, false]

SELECT regexp_like('é x', repeat('\bw\b|', 500) || '\bx\b'), regexp_like('é', '');
--> [true, true]

SELECT regexp_like(' ', '(?x)[a b]'), regexp_like('b', '(?x)[a b]');
--> [false, true]

SELECT regexp_like('c', '[a-c~~c-e]');
--! not supported
