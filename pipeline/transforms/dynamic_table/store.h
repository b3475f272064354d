// Where a dynamic table's keys live outside the process, for anyone to change. One thread uses a
// store at a time. After an ERROR_TRANSIENT, the same call may be made again.
//
// A run that inserts a key for a tentative block *claims* it, in the same transaction, with a row
// in the table CLAIMS. So does a run that finds its key claimed by another. A key is *firm* if it
// has no claim. Once a final block has it, all claims are dropped; but if reorgs withdraw them all,
// the key goes too. So a firm key is never deleted, whoever put it there.
#pragma once

#include "pipeline/connector/transform.h"
#include "pipeline/transforms/dynamic_table/keys.h"

#define CLAIMS "_turbo_tentative_keys"

typedef struct {
    const char *table, *column, *time_column;
    const char *secret_name, *schema; // Postgres
    const char *path;                 // SQLite
    const char *claimant;             // of this run's claims; if NULL, all keys are taken for firm
    bool is_filled;                   // `write` will be called
    bool is_untouchable;              // nothing may be created: a missing table is an empty one
} StoreOptions;

// What a store held when it was last read. Zeroed, it is empty.
typedef struct {
    KeySet firm;
    KeySet own, foreign; // claimed by this run, and by others
} StoreCopy;

static inline void store_copy_free(StoreCopy *copy) {
    key_set_free(&copy->firm);
    key_set_free(&copy->own);
    key_set_free(&copy->foreign);
}

// How much of a copy `load` has read. The caller brings the rest up to date itself when it writes.
typedef enum { STORE_UNCHANGED, STORE_READ_CLAIMED, STORE_READ_ALL } StoreNews;

// What one checkpoint changes. Each Text is a list of keys. Writing it twice does no harm.
typedef struct {
    Text final;     // to be inserted, and made firm
    Text settled;   // to be made firm if they are still there
    Text tentative; // to be inserted and claimed, unless they are there and firm
    Text open;      // this run's claims on any other keys are withdrawn

    const char *given_up; // a claimant whose claims are dropped, leaving their keys; or NULL
} StoreChange;

typedef struct {
    size_t size; // of `store`, which starts zeroed

    // Creates the table if it is missing. The options outlive the store.
    bool (*open)(void *store, const Node *node, const StoreOptions *options, Error *error);

    // Reads into the empty `copy` what others may have changed since the last time.
    bool (*load)(void *store, StoreCopy *copy, StoreNews *news, Error *error);

    // Optional: refuses a key that it could not write. Any thread may call it.
    bool (*check_key)(Text key, Error *error);

    // In one transaction.
    bool (*write)(void *store, const StoreChange *change, Error *error);

    // The next `load` is to read all.
    void (*forget)(void *store);

    void (*close)(void *store);
} StoreType;

extern const StoreType postgres_store, sqlite_store;
