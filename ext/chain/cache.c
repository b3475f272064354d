// A file is a Header, the label, and the records as one zstd frame. A record is its block and its
// size, and then its bytes. All numbers are 64 bits wide and little-endian.
#include "ext/chain/cache.h"

#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

enum {
    COMPRESSION_LEVEL = -1,
    MAX_RECORDS_SIZE = 1 << 30,
    SURVEYS = 16,        // of the folder while it fills, for what other runs have added
    LEFTOVER_AGE = 3600, // in seconds, of a file that a run which died did not finish
    DISK_BLOCK = 4096,
};

#define NAME_FORMAT(x, u) "%" u "-%" u "-%" u "-%" u "-%" u "-%016" x "-%016" x ".v1"
#define UNFINISHED ".part"

typedef struct {
    uint64_t label_size, records_size;
} Header;

// What the node says of an anchor.
typedef struct {
    uint64_t number, hash;
} KnownBlock;

struct Cache {
    const DatasetScan *scan;
    uint64_t chain_id;
    int64_t limit, opened_at;
    _Atomic int64_t head, references;

    pthread_mutex_t lock; // for the rest
    BlockLink anchor;
    Buffer segments, known; // of CacheSegment; of KnownBlock
    int64_t size, added;    // of the folder; since the last survey
    bool is_full, has_warned;
};

typedef struct {
    char string[PATH_MAX];
} Path;

static Path path_of(const Cache *cache, const CacheSegment *segment) {
    Path path;
    snprintf(path.string, sizeof path.string, "%s/" NAME_FORMAT(PRIx64, PRIu64), cache->scan->cache,
             segment->chain_id, segment->kind, segment->first, segment->last, segment->anchor,
             segment->anchor_hash, segment->content);
    return path;
}

static uint64_t hash_of(const BlockHash *hash) {
    return XXH3_64bits(hash->string, strlen(hash->string));
}

// The name is part of it, so a file cannot pass for another.
static uint64_t checksum(const CacheSegment *segment, Text file) {
    uint64_t name[] = {htole64(segment->kind), htole64(segment->first), htole64(segment->last),
                       htole64(segment->anchor_hash)};
    return XXH3_64bits_withSeed(file.data, file.size, XXH3_64bits(name, sizeof name));
}

// ---- The folder, with the lock held

static size_t segment_count(const Cache *cache) {
    return cache->segments.size / sizeof(CacheSegment);
}

static CacheSegment *segment_at(const Cache *cache, size_t index) {
    return (CacheSegment *)(void *)cache->segments.data + index;
}

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static int64_t size_on_disk(size_t size) {
    return (int64_t)(size + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
}

static void add_segment(Cache *cache, CacheSegment segment) {
    buffer_append(&cache->segments, (Text){(const char *)&segment, sizeof segment});
    cache->size += segment.size;
}

// Files with other names are not ours, and are left alone.
static void survey_file(Cache *cache, int folder, const char *name) {
    CacheSegment segment;
    struct stat status;
    int size = 0;
    // NOLINTNEXTLINE(cert-err34-c): the checksum catches a number that was misread
    sscanf(name, NAME_FORMAT(SCNx64, SCNu64) "%n", &segment.chain_id, &segment.kind, &segment.first,
           &segment.last, &segment.anchor, &segment.anchor_hash, &segment.content, &size);
    if (size == 0 || fstatat(folder, name, &status, 0) != 0)
        return;
    segment.size = size_on_disk((size_t)status.st_size);
    segment.used_at = nanoseconds(status.st_mtim);
    if (name[size] == '\0')
        add_segment(cache, segment);
    else if (text_starts_with(text_of(name + size), TEXT(UNFINISHED)) &&
             status.st_mtime < time(NULL) - LEFTOVER_AGE)
        unlinkat(folder, name, 0);
}

static void survey(Cache *cache) {
    buffer_clear(&cache->segments);
    cache->size = cache->added = 0;
    DIR *folder = opendir(cache->scan->cache);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        survey_file(cache, dirfd(folder), entry->d_name);
    if (folder)
        closedir(folder);
}

static int compare_newest_first(const void *left, const void *right) {
    const CacheSegment *a = left, *b = right;
    return (a->used_at < b->used_at) - (a->used_at > b->used_at);
}

// Removes what has been unused for longest, but nothing that this run has used: a scan that is
// larger than the cache would otherwise remove each segment just before the next such scan needs
// it.
static void make_room(Cache *cache, int64_t size) {
    if (cache->size + size <= cache->limit && cache->added < cache->limit / SURVEYS)
        return;
    survey(cache);
    if (cache->size + size <= cache->limit)
        return;
    if (segment_count(cache) > 0)
        qsort(cache->segments.data, segment_count(cache), sizeof(CacheSegment),
              compare_newest_first);
    while (segment_count(cache) > 0 && cache->size + size > cache->limit - cache->limit / SURVEYS) {
        const CacheSegment *oldest = segment_at(cache, segment_count(cache) - 1);
        if (oldest->used_at >= cache->opened_at)
            break;
        unlink(path_of(cache, oldest).string);
        cache->size -= oldest->size;
        cache->segments.size -= sizeof *oldest;
    }
    cache->is_full = cache->size + size > cache->limit;
}

Cache *cache_open(const DatasetScan *scan, int64_t chain_id, Error *error) {
    Cache *cache = malloc(sizeof *cache);
    if (!cache) {
        error_format_memory(error);
        return NULL;
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now); // the clock that stamps files
    *cache = (Cache){scan,
                     (uint64_t)chain_id,
                     .limit = scan->cache_size ? scan->cache_size : CACHE_DEFAULT_SIZE,
                     .opened_at = nanoseconds(now),
                     .references = 1,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .anchor = {-1}};
    survey(cache);
    make_room(cache, 0);
    return cache;
}

Cache *cache_retain(Cache *cache) {
    cache->references++;
    return cache;
}

void cache_close(Cache *cache) {
    if (!cache || atomic_fetch_sub(&cache->references, 1) > 1)
        return;
    buffer_free(&cache->segments);
    buffer_free(&cache->known);
    free(cache);
}

// ---- Anchors

static void learn(Cache *cache, KnownBlock block) {
    pthread_mutex_lock(&cache->lock);
    buffer_append(&cache->known, (Text){(const char *)&block, sizeof block});
    pthread_mutex_unlock(&cache->lock);
}

static bool recall(Cache *cache, KnownBlock *block) {
    pthread_mutex_lock(&cache->lock);
    const KnownBlock *known = (const void *)cache->known.data;
    size_t i = cache->known.size / sizeof *known;
    while (i > 0 && known[i - 1].number != block->number)
        i--;
    if (i > 0)
        *block = known[i - 1];
    pthread_mutex_unlock(&cache->lock);
    return i > 0;
}

void cache_set_anchor(Cache *cache, BlockLink anchor) {
    learn(cache, (KnownBlock){(uint64_t)anchor.number, hash_of(&anchor.hash)});
    pthread_mutex_lock(&cache->lock);
    cache->anchor = anchor.number > cache->anchor.number ? anchor : cache->anchor;
    pthread_mutex_unlock(&cache->lock);
}

BlockLink cache_anchor(Cache *cache) {
    pthread_mutex_lock(&cache->lock);
    BlockLink anchor = cache->anchor;
    pthread_mutex_unlock(&cache->lock);
    return anchor;
}

void cache_set_head(Cache *cache, int64_t head) {
    cache->head = head;
}

static bool check_anchor(Fetcher *fetcher, const CacheSegment *segment, bool *holds, Error *error) {
    Cache *cache = fetcher->client->cache;
    KnownBlock block = {segment->anchor};
    if (!recall(cache, &block)) {
        BlockLink link;
        if (!fetcher->client->family->find_block(fetcher, (int64_t)block.number, &link, error))
            return false;
        block.hash = hash_of(&link.hash);
        learn(cache, block);
    }
    *holds = block.hash == segment->anchor_hash;
    return true;
}

// ---- Reading

static int compare_by_block(const void *left, const void *right) {
    const CacheSegment *a = left, *b = right;
    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    return (a->last < b->last) - (a->last > b->last);
}

bool cache_list(Fetcher *fetcher, CacheKind kind, int64_t first, int64_t last,
                CacheSegments *segments, Error *error) {
    Cache *cache = fetcher->client->cache;
    *segments = (CacheSegments){0};
    // After a dispute it may be the cache that is wrong.
    if (!cache || fetcher->disputes > 0)
        return true;
    bool ok = true;
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; ok && i < segment_count(cache); i++) {
        const CacheSegment *segment = segment_at(cache, i);
        if (segment->chain_id == cache->chain_id && segment->kind == kind &&
            segment->first <= (uint64_t)last && segment->last >= (uint64_t)first &&
            segment->last <= segment->anchor && segment->anchor <= (uint64_t)cache->head)
            ok = vector_push(rpc_arena(fetcher->rpc), segments, *segment);
    }
    pthread_mutex_unlock(&cache->lock);
    if (segments->count > 0)
        qsort(segments->items, segments->count, sizeof(CacheSegment), compare_by_block);
    return ok || error_set_memory(error);
}

static bool read_header(int file, const CacheSegment *segment, Header *header) {
    if (pread(file, header, sizeof *header, 0) != sizeof *header)
        return false;
    *header = (Header){le64toh(header->label_size), le64toh(header->records_size)};
    return header->label_size < (uint64_t)segment->size && header->records_size < MAX_RECORDS_SIZE;
}

Text cache_peek_label(Fetcher *fetcher, const CacheSegment *segment) {
    int file = open(path_of(fetcher->client->cache, segment).string, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return TEXT("");
    Header header;
    char *label = read_header(file, segment, &header)
                      ? arena_bytes(rpc_arena(fetcher->rpc), header.label_size)
                      : NULL;
    bool ok =
        label && pread(file, label, header.label_size, sizeof header) == (ssize_t)header.label_size;
    close(file);
    return ok ? (Text){label, header.label_size} : TEXT("");
}

// False if the file is damaged.
static bool unpack(int file, const CacheSegment *segment, Arena *arena, Text *records) {
    char *bytes = malloc((size_t)segment->size + 1);
    if (!bytes)
        return true;
    ssize_t size = pread(file, bytes, (size_t)segment->size, 0);
    Header header;
    bool is_sound = size >= 0 &&
                    checksum(segment, (Text){bytes, (size_t)size}) == segment->content &&
                    read_header(file, segment, &header);
    char *room = is_sound ? arena_bytes(arena, header.records_size + 1) : NULL;
    if (room) {
        Text frame = text_drop((Text){bytes, (size_t)size}, sizeof header + header.label_size);
        if (ZSTD_decompress(room, header.records_size, frame.data, frame.size) ==
            header.records_size)
            *records = (Text){room, header.records_size};
    }
    free(bytes);
    return is_sound;
}

bool cache_read(Fetcher *fetcher, const CacheSegment *segment, Text *records, Error *error) {
    *records = (Text){0};
    bool holds;
    if (!check_anchor(fetcher, segment, &holds, error))
        return false;
    Path path = path_of(fetcher->client->cache, segment);
    int file = holds ? open(path.string, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return true;
    if (unpack(file, segment, rpc_arena(fetcher->rpc), records))
        futimens(file, NULL);
    else
        unlink(path.string);
    close(file);
    return !rpc_arena(fetcher->rpc)->failed || error_set_memory(error);
}

bool cache_visit(Fetcher *fetcher, CacheKind kind, int64_t first, int64_t last, CacheVisitor *visit,
                 void *context, Error *error) {
    CacheSegments segments;
    if (!cache_list(fetcher, kind, first, last, &segments, error))
        return false;
    for (size_t i = 0; i < segments.count; i++) {
        Text records, record;
        if (!cache_read(fetcher, &segments.items[i], &records, error))
            return false;
        for (int64_t block; cache_next_record(&records, &block, &record);) {
            if (block < first || block > last)
                continue;
            rpc_add_received(fetcher->rpc, record.size);
            visit(context, block, record);
        }
    }
    return true;
}

// ---- Writing

bool cache_takes(const Fetcher *fetcher, int64_t last) {
    Cache *cache = fetcher->client->cache;
    if (!cache || fetcher->scan->trusts_node) // other runs would take its answers for checked
        return false;
    pthread_mutex_lock(&cache->lock);
    bool takes = last <= cache->anchor.number && !cache->is_full;
    pthread_mutex_unlock(&cache->lock);
    return takes;
}

static bool pack(Buffer *file, Text label, Text records) {
    Header header = {htole64(label.size), htole64(records.size)};
    buffer_append(file, (Text){(const char *)&header, sizeof header});
    buffer_append(file, label);
    size_t capacity = ZSTD_compressBound(records.size);
    char *room = buffer_reserve(file, capacity);
    size_t size =
        room ? ZSTD_compress(room, capacity, records.data, records.size, COMPRESSION_LEVEL) : 0;
    if (file->failed || ZSTD_isError(size))
        return false;
    file->size += size;
    return true;
}

static void make_folders(Path path) {
    for (char *slash = path.string; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path.string, 0777);
        *slash = '/';
    }
}

// There is no fsync: after a power cut, the checksum shows what did not reach the disk.
static bool publish(Path path, Text content) {
    char unfinished[sizeof path.string + 64];
    snprintf(unfinished, sizeof unfinished, "%s" UNFINISHED "%ld", path.string, (long)gettid());
    FILE *file = fopen(unfinished, "we");
    if (!file && errno == ENOENT) {
        make_folders(path);
        file = fopen(unfinished, "we");
    }
    if (!file)
        return false;
    bool ok = fwrite(content.data, 1, content.size, file) == content.size;
    ok = fclose(file) == 0 && ok && rename(unfinished, path.string) == 0;
    int cause = errno;
    if (!ok)
        unlink(unfinished);
    errno = cause;
    return ok;
}

static void store(Cache *cache, CacheSegment segment, Text content) {
    Error error;
    pthread_mutex_lock(&cache->lock);
    make_room(cache, segment.size);
    if (cache->is_full) {
        error_format(&error, "the cache in %s is full; --cache-size gives it more room",
                     cache->scan->cache);
    } else if (publish(path_of(cache, &segment), content)) {
        add_segment(cache, segment);
        cache->added += segment.size;
    } else {
        error_format_errno(&error, "cannot write to the cache in %s", cache->scan->cache);
        cache->is_full = true;
    }
    bool is_news = cache->is_full && !cache->has_warned;
    cache->has_warned |= is_news;
    pthread_mutex_unlock(&cache->lock);
    if (is_news)
        dataset_scan_warn(cache->scan, "%s", error.message);
}

void cache_write(Fetcher *fetcher, CacheKind kind, int64_t first, int64_t last, Text label,
                 Buffer *records) {
    Cache *cache = fetcher->client->cache;
    Buffer file = {0};
    if (cache_takes(fetcher, last) && !records->failed && records->size < MAX_RECORDS_SIZE &&
        pack(&file, label, buffer_text(records))) {
        BlockLink anchor = cache_anchor(cache);
        CacheSegment segment = {cache->chain_id,
                                kind,
                                (uint64_t)first,
                                (uint64_t)last,
                                (uint64_t)anchor.number,
                                hash_of(&anchor.hash),
                                .size = size_on_disk(file.size)};
        segment.content = checksum(&segment, buffer_text(&file));
        store(cache, segment, buffer_text(&file));
    }
    buffer_free(&file);
    buffer_free(records);
}

// ---- Records

void cache_append_record(Buffer *records, int64_t block, Text record) {
    uint64_t head[] = {htole64((uint64_t)block), htole64(record.size)};
    buffer_append(records, (Text){(const char *)head, sizeof head});
    buffer_append(records, record);
}

bool cache_next_record(Text *records, int64_t *block, Text *record) {
    uint64_t head[2];
    if (records->size < sizeof head)
        return false;
    memcpy(head, records->data, sizeof head);
    *block = (int64_t)le64toh(head[0]);
    *record = text_take(text_drop(*records, sizeof head), le64toh(head[1]));
    *records = text_drop(*records, sizeof head + record->size);
    return true;
}
