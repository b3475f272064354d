#include "pipeline/transforms/operation/watermark.h"

#include "ext/codec/time/calendar.h"
#include "ext/types/record.h"
#include "pipeline/connector/marks.h"

static Track *first_track(const Watermark *watermark) {
    return (Track *)(void *)watermark->tracks.data;
}

static size_t count_tracks(const Watermark *watermark) {
    return watermark->tracks.size / sizeof(Track);
}

static uint64_t origin_of(const Node *source) {
    return source_origin(source, TEXT(""));
}

// NULL if an edit has removed it.
static const Node *source_of(const Watermark *watermark, uint64_t origin) {
    const Nodes *sources = transform_sources(watermark->input);
    for (size_t i = 0; i < sources->count; i++)
        if (origin_of(sources->items[i]) == origin)
            return sources->items[i];
    return NULL;
}

// NULL when memory has run out.
static Track *find_track(Watermark *watermark, const Node *source, uint64_t origin) {
    for (size_t i = 0; i < count_tracks(watermark); i++)
        if (first_track(watermark)[i].origin == origin)
            return &first_track(watermark)[i];
    Track track = {origin, origin_of(source), WATERMARK_NONE, WATERMARK_NONE,
                   transform_listened(source)};
    buffer_append(&watermark->tracks, (Text){(const char *)&track, sizeof track});
    return watermark->tracks.failed ? NULL : &first_track(watermark)[count_tracks(watermark) - 1];
}

// Each source has one more track, which never moves. It stands for the files and partitions whose
// rows are waiting to be read.
static void note_backlog(Watermark *watermark, const Node *source, bool has_backlog) {
    Track *track = find_track(watermark, source, ~origin_of(source));
    if (track) {
        track->is_idle = !has_backlog;
        track->heard_at = transform_listened(source);
    }
}

void watermark_open(Watermark *watermark, const Node *input, int64_t delay) {
    watermark->input = input;
    watermark->delay = delay;
    const Nodes *sources = transform_sources(input);
    bool is_fresh = count_tracks(watermark) == 0;
    for (size_t i = 0; is_fresh && i < sources->count; i++)
        note_backlog(watermark, sources->items[i], true);
}

// ---- A batch

static void forget_ended(Watermark *watermark, const Batch *batch) {
    // In a run that can be replayed, ticks are the one thing that comes at no fixed place.
    if (!batch->source && !watermark->input->pipeline->is_endless)
        return;
    Track *tracks = first_track(watermark);
    size_t count = 0;
    for (size_t i = 0; i < count_tracks(watermark); i++) {
        const Node *source = source_of(watermark, tracks[i].source);
        bool is_gone = batch->place.ends_origin && tracks[i].origin == batch->place.origin;
        if (source && !is_gone && !transform_input_has_ended(source, batch))
            tracks[count++] = tracks[i];
    }
    watermark->tracks.size = count * sizeof *tracks;
}

static void confirm_leap(const Watermark *watermark, Track *track, int64_t next_time) {
    if (track->leap != WATERMARK_NONE && next_time >= track->leap - WATERMARK_LEAP_MS &&
        track->mark < track->leap - watermark->delay)
        track->mark = track->leap - watermark->delay;
    track->leap = WATERMARK_NONE;
}

// The files of a source that ends are read one after another, so only the last one's times count.
static Track *track_of_batch(Watermark *watermark, const Batch *batch) {
    const Node *source = batch->source;
    if (!source || batch->place.ends_origin || source_of(watermark, origin_of(source)) != source)
        return NULL;
    note_backlog(watermark, source, batch->has_backlog);
    if (batch->has_backlog && !source->is_endless)
        return NULL;
    return find_track(watermark, source,
                      batch->place.origin ? batch->place.origin : origin_of(source));
}

// With every track idle, nothing is waited for, and the one that has come furthest counts.
static int64_t mark_of_others(const Watermark *watermark) {
    int64_t least = WATERMARK_END, greatest = WATERMARK_NONE;
    const Track *tracks = first_track(watermark);
    for (size_t i = 0; tracks && i < count_tracks(watermark); i++) {
        const Track *track = &tracks[i];
        if (track != watermark->current && !track->is_idle && track->mark < least)
            least = track->mark;
        if (track->mark > greatest)
            greatest = track->mark;
    }
    return least == WATERMARK_END && !watermark->current ? greatest : least;
}

int64_t watermark_begin(Watermark *watermark, const Batch *batch, const Outlet *outlet,
                        int64_t now) {
    watermark->now = now;
    forget_ended(watermark, batch);
    Track *track = track_of_batch(watermark, batch);
    bool has_times = track && outlet && outlet->last_time != WATERMARK_NONE &&
                     !(outlet->is_by_clock && track->has_own_times);
    watermark->current = has_times ? track : NULL;
    watermark->others = mark_of_others(watermark);
    if (!watermark->current)
        return WATERMARK_NONE;
    track->is_idle = false;
    track->has_own_times |= !outlet->is_by_clock;
    track->heard_at = transform_listened(batch->source);
    confirm_leap(watermark, track, outlet->first_time);
    int64_t before = track->mark > outlet->watermark ? track->mark : outlet->watermark;
    if (!watermark_is_leap(before, outlet->last_time - watermark->delay))
        return outlet->last_time - watermark->delay;
    track->leap = outlet->last_time;
    return WATERMARK_NONE;
}

// However many rows agree, a stream that was in the past does not jump into the future.
int64_t watermark_move(Watermark *watermark, int64_t mark) {
    Track *track = watermark->current;
    if (!track)
        return watermark->others;
    bool is_incredible = track->mark != WATERMARK_NONE && track->mark <= watermark->now &&
                         mark > watermark->now + (int64_t)SECONDS_PER_DAY * 1000;
    if (track->mark < mark && !is_incredible)
        track->mark = mark;
    return track->mark < watermark->others ? track->mark : watermark->others;
}

// ---- Quiet tracks

bool watermark_find_quiet(Watermark *watermark, int64_t timeout, bool retires) {
    bool is_found = false;
    for (size_t i = 0; i < count_tracks(watermark); i++) {
        Track *track = &first_track(watermark)[i];
        const Node *source = track->is_idle ? NULL : source_of(watermark, track->source);
        if (!source || !transform_may_be_quiet(source) ||
            transform_listened(source) - track->heard_at < timeout)
            continue;
        is_found = true;
        if (!retires)
            continue;
        track->is_idle = true;
        if (track->leap <= watermark->now)
            confirm_leap(watermark, track, track->leap);
    }
    return is_found;
}

bool watermark_is_idle(const Watermark *watermark) {
    for (size_t i = 0; i < count_tracks(watermark); i++)
        if (!first_track(watermark)[i].is_idle)
            return false;
    return count_tracks(watermark) > 0;
}

// ---- Checkpoints

enum { IS_IDLE = 1, HAS_OWN_TIMES = 2 };

void watermark_save(const Watermark *watermark, Buffer *out) {
    record_append_integer(out, (int64_t)count_tracks(watermark));
    for (size_t i = 0; i < count_tracks(watermark); i++) {
        const Track *track = &first_track(watermark)[i];
        const int64_t numbers[] = {
            (int64_t)track->origin, (int64_t)track->source, track->mark, track->leap,
            (track->is_idle ? IS_IDLE : 0) | (track->has_own_times ? HAS_OWN_TIMES : 0)};
        for (size_t j = 0; j < COUNT_OF(numbers); j++)
            record_append_integer(out, numbers[j]);
    }
    out->failed |= watermark->tracks.failed;
}

bool watermark_load(Watermark *watermark, Text *rest) {
    int64_t count, numbers[5];
    if (!record_take_integer(rest, &count))
        return false;
    while (count-- > 0) {
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            if (!record_take_integer(rest, &numbers[i]))
                return false;
        Track track = {(uint64_t)numbers[0],
                       (uint64_t)numbers[1],
                       numbers[2],
                       numbers[3],
                       .is_idle = numbers[4] & IS_IDLE,
                       .has_own_times = numbers[4] & HAS_OWN_TIMES};
        buffer_append(&watermark->tracks, (Text){(const char *)&track, sizeof track});
    }
    return !watermark->tracks.failed;
}
