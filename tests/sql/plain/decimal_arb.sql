-- A DECIMAL is text here, and keeps its own decimals from call to call.
SELECT decimal_arb_to_string(decimal_arb_add(to_decimal_arb_from_string('100000000000000000001', 78, 0), 1)),
       decimal_arb_mul('0.000000000000000001', '3'), decimal_arb_div('1', '8'), decimal_arb_greatest('9', '10.5', NULL),
       decimal_arb_lt('9', '10'), decimal_arb_rescale('1.50', 9, 1);
--> 100000000000000000002|0.000000000000000003|0.125000000000000000|10.5|1|1.5

SELECT format_units(to_u256(1500000), 6) > 1000;
--! cannot compare a DECIMAL

SELECT format_units(to_u256(1500000), 6) > '1000' COLLATE decimal,
       CAST(decimal_arb_add(1, 2) AS REAL) = 3, decimal_arb_add(' 0.00000000001', '0');
--> 0|1|0.00000000001

SELECT try_to_decimal_arb_from_string('1e150', 200, 0);
--! out of range
