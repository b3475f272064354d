// The accounts of a transaction of any version, as a node's JSON gives them.
#pragma once

#include "ext/base/buffer.h"

enum { TRANSACTION_MAX_ACCOUNTS = 256 }; // an index is one byte

// JSON values; one that is missing is empty.
typedef struct {
    Text keys; // addresses, or objects in the jsonParsed encoding
    Text header;
    Text meta;
} Transaction;

// `json` is a {transaction, meta} object or its bare transaction; `meta` serves if it brings none.
// False if it has no message.accountKeys.
bool transaction_open(Transaction *transaction, Text json, Text meta);

// These append a JSON array with an object for each account, and are false if they cannot.
bool transaction_append_accounts(const Transaction *transaction, Buffer *out);
bool transaction_append_balances(const Transaction *transaction, Buffer *out);

// The address of each account, as a JSON string. False if one has none, or there are too many;
// `*count` then says how many came before that.
bool transaction_addresses(const Transaction *transaction, Text addresses[TRANSACTION_MAX_ACCOUNTS],
                           size_t *count);
