// The bytes by which a stage looks a row up: those of a group, a partition or a join's bucket. They
// are equal if the columns that they are made of are equal.
#pragma once

#include "ext/stream/stream.h"

// Zeroed, it is ready. It is used for one row after another.
typedef struct {
    Buffer bytes;
    Arena scratch;
} RowKey;

// Appends some columns of one of the feed's rows.
bool row_key_append(RowKey *key, const Feed *feed, const Value *row, Span columns, Error *error);

void row_key_free(RowKey *key);
