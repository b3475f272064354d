// Hands out the update at the front of a follower's queue, and moves the position past it.
#include "ext/chain/follower_state.h"

#include <assert.h>

const ChainUpdate *follower_peek(const Follower *follower, size_t *row) {
    assert(follower->front.steps > 0);
    *row = follower->rows_given;
    return &follower->front;
}

static int64_t block_of_row(const Follower *follower, size_t row) {
    return row_buffer_row(&follower->front.block.rows, row)[follower->block_column].integer;
}

// The last block of the front update that is within the limits.
static int64_t choose_last(const Follower *follower, FollowerLimits limits) {
    const ChainUpdate *front = &follower->front;
    int64_t last = front->block.link.number;
    if (!chain_update_is_divisible(front))
        return last;
    if (limits.offset < (uint64_t)front->number)
        last -= front->number - (int64_t)limits.offset;
    if (limits.rows < front->block.rows.rows.count - follower->rows_given) {
        int64_t overflowing = block_of_row(follower, follower->rows_given + limits.rows);
        int64_t fitting =
            overflowing - (overflowing > block_of_row(follower, follower->rows_given));
        last = fitting < last ? fitting : last;
    }
    last = limits.last_block < last ? limits.last_block : last;
    assert(last >= front->first);
    return last;
}

static bool take_rows(Follower *follower, int64_t last, RowBuffer *rows, Error *error) {
    RowBuffer *all = &follower->front.block.rows;
    if (follower->rows_given == 0 && last == follower->front.block.link.number) {
        row_buffer_free(rows);
        *rows = *all;
        *all = (RowBuffer){0};
        return true;
    }
    row_buffer_reset(rows, all->width);
    for (; follower->rows_given < all->rows.count &&
           block_of_row(follower, follower->rows_given) <= last;
         follower->rows_given++)
        if (!row_buffer_add(rows, row_buffer_row(all, follower->rows_given), error))
            return false;
    return true;
}

bool follower_take(Follower *follower, FollowerLimits limits, RowBuffer *rows, FollowerCut *cut,
                   Error *error) {
    ChainUpdate *front = &follower->front;
    const BlockLink *link = &front->block.link;
    assert(front->steps > 0);
    int64_t last = choose_last(follower, limits), left = link->number - last;
    if (!take_rows(follower, last, rows, error))
        return false;
    bool is_retraction = front->kind == UPDATE_RETRACT;
    FollowerPosition *position = &follower->position;
    position->update = front->number - left;
    position->oldest_kept = front->kind == UPDATE_FINAL ? position->update : front->oldest_kept;
    position->next = last + !is_retraction;
    follower->given[last % REMEMBERED_BLOCKS] =
        front->kind == UPDATE_RECENT ? *link : (BlockLink){0};
    *cut = (FollowerCut){.kind = front->kind,
                         .offset = (uint64_t)position->update,
                         .history = (uint64_t)tracker_backfill_offset(front->first_open - left),
                         .tentative = (uint64_t)front->tentative,
                         .first_tentative = (uint64_t)front->first_tentative,
                         .is_partial = left > 0 && last < limits.last_block};
    front->first = last + 1;
    front->steps = left;
    follower->blocks_given = position->next - position->start;
    follower_report_progress(follower);
    return true;
}

FollowerStatus follower_next(Follower *follower, int wait_ms, RowBuffer *rows, Error *error) {
    FollowerStatus status = follower_wait(follower, wait_ms, error);
    if (status != FOLLOWER_ROWS)
        return status;
    return follower_take(follower, FOLLOWER_NO_LIMITS, rows, &(FollowerCut){0}, error)
               ? FOLLOWER_ROWS
               : FOLLOWER_FAILED;
}
