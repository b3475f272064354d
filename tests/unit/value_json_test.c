// Inferring types from samples, and reading and printing JSON by them.
#include "tests/unit/unit.h"

#include "ext/types/infer.h"
#include "ext/types/type_name.h"
#include "ext/types/value_json.h"

typedef const Type *Inference(const Type *seen, Text sample, Arena *arena);

// Each case is samples with a bar between them, and the type that they must give.
static void assert_infers(Inference *infer, const char *const cases[][2], size_t count) {
    Arena arena = {0};
    for (size_t i = 0; i < count; i++) {
        const Type *seen = &type_null;
        Text rest = text_of(cases[i][0]);
        for (Text sample; text_split(&rest, '|', &sample);) {
            seen = infer(seen, sample, &arena);
            assert_ptr_equal(infer(seen, sample, &arena), seen);
        }
        Error error;
        const Type *found = infer_finish(seen, &arena);
        if (!type_equal(found, type_parse(text_of(cases[i][1]), &arena, &error)))
            fail_msg("%s gives %s", cases[i][0], type_name(found).string);
    }
    arena_free(&arena);
}

TEST(infers_cells) {
    static const char *const cases[][2] = {
        {"|", "VARCHAR"},
        {"1||-9223372036854775808", "BIGINT"},
        {"1|9223372036854775808|2", "DECIMAL(78,0)"},
        {"1|0.5|-1e3|NaN", "DOUBLE"},
        {"0.30000000000000004|1e-300|1.000000000000000056e-01|0.50000000000000000000", "DOUBLE"},
        {"0.125|3.141592653589793238|7", "DECIMAL(78,18)"},
        {"1e-30|12345678901234567.89", "DECIMAL(78,30)"},
        {"9007199254740993|0.5", "DECIMAL(78,1)"},
        {"1e70|3.141592653589793238", "DECIMAL(100,18)"},
        {"12345678.123456789|12345678.123456789", "DECIMAL(78,9)"},
        {"NaN|3.141592653589793238", "DOUBLE"},
        {"true|FALSE", "BOOLEAN"},
        {"1|true", "VARCHAR"},
        {"007", "VARCHAR"},
        {"0x1f", "VARCHAR"},
        {"+15551234", "VARCHAR"},
        {"12e4567", "VARCHAR"},
        {"-", "VARCHAR"},
    };
    assert_infers(infer_cell, cases, COUNT_OF(cases));
}

TEST(infers_json) {
    static const char *const cases[][2] = {
        {"null|\"1\"", "VARCHAR"},
        {"1|\"1\"", "VARIANT"},
        {"[1]|{}", "VARIANT"},
        {"{}", "VARIANT"},
        {"[]", "LIST<VARCHAR>"},
        {"[]|[1,null]|[2.5]", "LIST<DOUBLE>"},
        {"{\"a\":1}|{\"b\":null,\"\\u0061\":1e0}", "STRUCT<a DOUBLE, b VARCHAR>"},
        {"[{\"a\":[1]},{\"a\":[true]}]", "LIST<STRUCT<a LIST<VARIANT>>>"},
    };
    assert_infers(infer_json, cases, COUNT_OF(cases));
}

TEST(keeps_an_object_of_ever_new_keys_as_json) {
    Arena arena = {0};
    const Type *seen = &type_null;
    for (int i = 0; i < 1001; i++)
        seen = infer_json(seen, arena_format(&arena, "{\"%d\":1}", i), &arena);
    assert_int_equal(seen->kind, TYPE_VARIANT);
    arena_free(&arena);
}

static const Type *example_type(Arena *arena) {
    Error error;
    return type_parse(TEXT("STRUCT<n DECIMAL(30,1), xs LIST<DOUBLE>, raw BINARY, s VARCHAR>"),
                      arena, &error);
}

TEST(prints_what_a_file_held_by_its_type) {
    Arena arena = {0};
    Buffer out = {0};
    Value value =
        value_bytes(TEXT("{\"new\": [ 1 ], \"xs\": [1, \"NaN\"], \"raw\": \"0x01\", \"n\": 5}"));
    value_append_json(&out, example_type(&arena), value, JSON_STYLE_PRINTED);
    assert_text_equal(
        buffer_text(&out),
        TEXT("{\"n\":\"5.0\",\"xs\":[1.0,null],\"raw\":\"0x01\",\"s\":null,\"new\":[1]}"));
    buffer_clear(&out);
    value_append_json(&out, example_type(&arena), value, JSON_STYLE_GOLDSKY);
    assert_text_equal(buffer_text(&out),
                      TEXT("{\"n\":5.0,\"xs\":[1.0,null],\"raw\":\"01\",\"s\":null,\"new\":[1]}"));
    buffer_free(&out);
    arena_free(&arena);
}

TEST(names_the_path_of_a_misfit) {
    Arena arena = {0};
    Error error;
    const Type *type = example_type(&arena);
    assert_true(value_check_json(type, TEXT("{\"xs\": [1, null], \"other\": 1}"), &arena, &error));
    assert_false(value_check_json(type, TEXT("{\"xs\": [1, true]}"), &arena, &error));
    assert_string_equal(error.message, "at .xs[2]: expected DOUBLE but found a boolean: true");
    arena_free(&arena);
}

TEST(finds_a_misfit_behind_members_that_fit) {
    Arena arena = {0};
    Error error;
    const Type *type = infer_finish(
        infer_json(&type_null, TEXT("{\"a\":\"x\",\"b\":{\"c\":[\"y\"],\"d\":1},\"e\":2}"), &arena),
        &arena);
    static const struct {
        const char *json;
        bool fits;
    } cases[] = {
        {"{\"a\":\"},\",\"b\":{\"c\":[],\"d\":1},\"e\":2}", true},
        {"{ \"e\" : 2 , \"b\": {} }", true},
        {"{\"a\":\"x\",\"b\":{\"c\":[],\"d\":1},\"e\":true}", false},
        {"{\"a\":\"x\",\"b\":{\"c\":[],\"d\":1.5},\"e\":2}", false},
        {"{\"a\":\"x\",\"b\":{\"c\":7}}", false},
        {"{\"a\":\"x\" ,\"e\":[]}", false},
        {"{\"e\":2,\"b\":1}", false},
        {"{\"\\u0065\":{}}", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(value_check_json(type, text_of(cases[i].json), &arena, &error),
                         cases[i].fits);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(infers_cells),
        cmocka_unit_test(finds_a_misfit_behind_members_that_fit),
        cmocka_unit_test(infers_json),
        cmocka_unit_test(keeps_an_object_of_ever_new_keys_as_json),
        cmocka_unit_test(prints_what_a_file_held_by_its_type),
        cmocka_unit_test(names_the_path_of_a_misfit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
