#include "ext/files/parquet/shred.h"

#include "ext/codec/json/json.h"
#include "ext/types/value_json.h"

typedef struct {
    ParquetBuilder *builders;
    Arena *scratch;
    Error *error;
} Shredder;

static bool add_value(const Shredder *shredder, const ParquetBranch *branch, Value value,
                      int repetition);

// What is NULL or empty has one entry in each of its leaves.
static bool add_nothing(const Shredder *shredder, const ParquetBranch *branch, int repetition,
                        int definition) {
    for (size_t i = 0; i < branch->leaf_count; i++)
        if (!parquet_builder_add(&shredder->builders[branch->first_leaf + i], repetition,
                                 definition, value_null(), shredder->error))
            return false;
    return true;
}

static bool add_json(const Shredder *shredder, const ParquetBranch *branch, Text json,
                     int repetition) {
    Value value;
    return value_parse_json(branch->type, json, shredder->scratch, &value, shredder->error) &&
           add_value(shredder, branch, value, repetition);
}

static bool add_struct(const Shredder *shredder, const ParquetBranch *branch, Text json,
                       int repetition) {
    const Text *members = value_split_struct(branch->type, json, shredder->scratch);
    if (!members)
        return error_set_memory(shredder->error);
    for (size_t i = 0; i < branch->child_count; i++)
        if (!add_json(shredder, &branch->children[i], members[i], repetition))
            return false;
    return value_check_members(branch->type->members, json, shredder->error);
}

static bool add_items(const Shredder *shredder, const ParquetBranch *branch, Text json,
                      int repetition) {
    bool is_map = branch->kind == BRANCH_MAP, is_empty = true;
    JsonCursor cursor = json_open(json);
    Text key, item;
    while (is_map ? json_next_member(&cursor, &key, &item) : json_next_element(&cursor, &item)) {
        if ((is_map && !add_json(shredder, &branch->children[0], key, repetition)) ||
            !add_json(shredder, &branch->children[is_map], item, repetition))
            return false;
        repetition = branch->repetition;
        is_empty = false;
    }
    return !is_empty || add_nothing(shredder, branch, repetition, branch->definition);
}

static bool add_value(const Shredder *shredder, const ParquetBranch *branch, Value value,
                      int repetition) {
    if (value_is_null(value))
        return add_nothing(shredder, branch, repetition, branch->definition - 1);
    if (branch->kind == BRANCH_LEAF)
        return parquet_builder_add(&shredder->builders[branch->first_leaf], repetition,
                                   branch->definition, value, shredder->error);
    return branch->kind == BRANCH_STRUCT ? add_struct(shredder, branch, value.bytes, repetition)
                                         : add_items(shredder, branch, value.bytes, repetition);
}

bool parquet_shred(const ParquetBranch *column, Value value, ParquetBuilder *builders,
                   Arena *scratch, Error *error) {
    return add_value(&(Shredder){builders, scratch, error}, column, value, 0);
}
