#include "ext/base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_BLOCK_SIZE = 4096, ALIGNMENT = alignof(max_align_t) };

// With a block for each allocation, AddressSanitizer sees overruns and uses after a reset, and a
// test can make each allocation fail.
#ifdef __SANITIZE_ADDRESS__
enum { SHARES_BLOCKS = false };
#else
enum { SHARES_BLOCKS = true };
#endif

struct ArenaBlock {
    ArenaBlock *older;
    size_t size;
    char bytes[];
};

static void *fail(Arena *arena) {
    arena->failed = true;
    return NULL;
}

char *arena_grow(Arena *arena, size_t size) {
    if (size > SIZE_MAX / 4)
        return fail(arena);
    size_t block_size = arena->blocks ? 2 * arena->blocks->size : FIRST_BLOCK_SIZE;
    if (block_size < size || !SHARES_BLOCKS)
        block_size = size;
    ArenaBlock *block = malloc(sizeof *block + block_size);
    if (!block)
        return fail(arena);
    block->older = arena->blocks;
    block->size = block_size;
    arena->blocks = block;
    arena->next = block->bytes + size;
    arena->room = block_size - size;
    return block->bytes;
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
    if (size && count > SIZE_MAX / 4 / size)
        return fail(arena);
    char *bytes = arena_bytes(arena, count * size + ALIGNMENT - 1);
    return bytes ? memset(bytes + (-(uintptr_t)bytes % ALIGNMENT), 0, count * size) : NULL;
}

Text arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *bytes = size < 0 ? fail(arena) : arena_bytes(arena, (size_t)size + 1);
    if (!bytes)
        return (Text){0};
    va_start(arguments, format);
    vsnprintf(bytes, (size_t)size + 1, format, arguments);
    va_end(arguments);
    return (Text){bytes, (size_t)size};
}

static void free_blocks(ArenaBlock *block) {
    while (block) {
        ArenaBlock *older = block->older;
        free(block);
        block = older;
    }
}

void arena_rewind(Arena *arena) {
    if (!SHARES_BLOCKS) {
        arena_free(arena);
        return;
    }
    ArenaBlock *newest = arena->blocks;
    free_blocks(newest->older);
    newest->older = NULL;
    arena->next = newest->bytes;
    arena->room = newest->size;
}

void arena_free(Arena *arena) {
    free_blocks(arena->blocks);
    *arena = (Arena){0};
}

bool vector_make_room(Arena *arena, void *items_address, size_t count, size_t *capacity,
                      size_t item_size) {
    if (count < *capacity)
        return true;
    size_t larger = count ? 2 * count : 4;
    void *old_items = NULL;
    void *new_items = arena_allocate(arena, larger, item_size);
    if (!new_items)
        return false;
    memcpy(&old_items, items_address, sizeof old_items);
    if (count)
        memcpy(new_items, old_items, count * item_size);
    memcpy(items_address, &new_items, sizeof new_items);
    *capacity = larger;
    return true;
}
