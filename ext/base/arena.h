// Memory that is freed all at once: one arena per compiled query, batch or call. `(Arena){0}` is
// empty and ready. Every allocation gives NULL when memory runs out, and sets `failed`.
#pragma once

#include "ext/base/error.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    ArenaBlock *blocks; // newest first
    char *next;         // the unused part of the newest
    size_t room;
    bool failed;
} Arena;

// The slow half of arena_bytes.
char *arena_grow(Arena *arena, size_t size);

// Bytes, neither zeroed nor aligned.
static inline char *arena_bytes(Arena *arena, size_t size) {
    if (size >= arena->room)
        return arena_grow(arena, size);
    char *bytes = arena->next;
    arena->next += size;
    arena->room -= size;
    return bytes;
}

// Zeroed and aligned for any type.
void *arena_allocate(Arena *arena, size_t count, size_t size);
#define arena_new(arena, Type) ((Type *)arena_allocate(arena, 1, sizeof(Type)))
#define arena_array(arena, Type, count) ((Type *)arena_allocate(arena, count, sizeof(Type)))

// A copy with a NUL after it. Its `data` is NULL when memory has run out.
static inline Text arena_copy(Arena *arena, Text text) {
    char *copy = arena_bytes(arena, text.size + 1);
    if (!copy)
        return (Text){0};
    copy[text.size] = '\0';
    return (Text){text.size ? memcpy(copy, text.data, text.size) : copy, text.size};
}

PRINTF_LIKE(2) Text arena_format(Arena *arena, const char *format, ...);

// The slow half of arena_reset.
void arena_rewind(Arena *arena);

// Frees everything, but keeps the largest block for the next round.
static inline void arena_reset(Arena *arena) {
    arena->failed = false;
    if (arena->blocks)
        arena_rewind(arena);
}

void arena_free(Arena *arena);

// An array that grows inside an arena. Zeroed, it is empty. Pushing may move the items, and is
// false when memory has run out:
//
//     VECTOR(Field) fields = {0};
//     if (!vector_push(arena, &fields, field)) …
#define VECTOR(Item)                                                                               \
    struct {                                                                                       \
        Item *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        size_t count, capacity;                                                                    \
    }

#define vector_push(arena, vector, ...)                                                            \
    (vector_make_room(arena, &(vector)->items, (vector)->count, &(vector)->capacity,               \
                      sizeof *(vector)->items) &&                                                  \
     ((vector)->items[(vector)->count] = (__VA_ARGS__), ++(vector)->count))

// The place after the last item. An empty vector has no items to count from.
#define vector_end(vector) ((vector)->count ? (vector)->items + (vector)->count : (vector)->items)

bool vector_make_room(Arena *arena, void *items_address, size_t count, size_t *capacity,
                      size_t item_size);
