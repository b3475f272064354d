// A worker's place at a stage, where `work` leaves the moves that `commit` makes.
#pragma once

#include "pipeline/transforms/operation/stage.h"

// One worker's side of a feed.
typedef struct {
    const Feed *feed;
    Cursor cursor;
    RowBuffer rows;     // that it gave for this batch
    Buffer source_rows; // for each of those, the input's row, if there is a dead-letter file
    bool notes_source_rows;
    RowBuffer shown; // see stage_table
    Scan table;
    bool has_table;
} Intake;

#define NO_INPUT SIZE_MAX

// One thing for `commit` to do: take some rows that an input brought, or else move its watermark.
// With NO_INPUT, only the stage's own moves.
typedef struct Move {
    size_t input;
    int64_t watermark;
    const Intake *intake;
    size_t first, end;
    Panes partial; // of those rows; one of the worker's `partials`, or empty
} Move;

typedef struct {
    Outlet outlet;
    Intake *intakes;
    Cursor cursors[3]; // of the step's result, matches and padded
    Buffer moves;
    size_t next_move;
    Grouper grouper; // open if the method has `aggregate`
    Buffer partials; // the Panes that it has made for this batch
    RowBuffer out;
    Buffer set_aside; // by row and then input, up to the last that was: whether it was
} Local;

static inline void stage_add_move(Local *local, Move move) {
    buffer_append(&local->moves, (Text){(const char *)&move, sizeof move});
}

// Sets up the task's `local`, unless that has been done.
bool stage_prepare(Task *task, Error *error);

// Several feeds may read a row, as both sides of a self-join do, but it is set aside only once.
bool stage_set_aside(Task *task, size_t input, size_t row, Error *error);

bool stage_work(Task *task, Error *error);
bool stage_commit(Task *task, Error *error);
void stage_release(Task *task);
