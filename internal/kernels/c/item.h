/* How the warps share out a job, and what each vector of an item should hold. */
#ifndef ALLCHECK_KERNELS_ITEM_H
#define ALLCHECK_KERNELS_ITEM_H

#include "platform.h"

enum {
    /* A row is one vector for each lane, side by side, so that the warp's access is coalesced. */
    ROW_BYTES = LANES * VECTOR_BYTES,
    /* An item may start and end within a segment, and a cursor may go a row and a vector past its end. */
    ITEM_SEGMENTS = (ITEM_BYTES + ROW_BYTES + VECTOR_BYTES) / MIN_SEGMENT_BYTES + 3,
    /* The length of the one segment of a table that is the content itself. */
    ENDLESS = 1 << 30,
};

/* One thread's place in a launch. */
struct thread {
    u32 lane, warp, warps;
    /* Room for ITEM_SEGMENTS, which the lanes of the warp share. */
    u32 *segment_starts;
};

/* Offsets within an item count from its start. Its whole vectors lie between head and tail. */
struct item {
    const struct piece *piece;
    u64 start;
    u32 head, tail, size;
    u32 segment_bytes;
    /* How many bytes of its first segment come before the item. */
    u32 skip;
    /* Where in the tables each of its segments starts. */
    const u32 *segment_starts;
};

/* A place in an item: its segment, where its content is in the tables, and how many bytes the segment has from there on. */
struct cursor {
    u32 segment, at, left;
};

FUNCTION u32 least(u32 a, u32 b) { return a < b ? a : b; }

FUNCTION const struct piece *pieces_of(const struct job *job) { return (const struct piece *)((const u8 *)job + job->pieces_at); }

FUNCTION const u8 *tables_of(const struct job *job) { return (const u8 *)job + job->tables_at; }

/* Returns the index of the piece that has the item. It is not below the one given, which is tried first. */
FUNCTION u32 find_piece(const struct job *job, u32 item, u32 low) {
    const struct piece *pieces = pieces_of(job);
    u32 end = job->pieces;
    for (u32 tried = low + 1; tried < end; tried = (low + end + 1) / 2) {
        if (pieces[tried].first_item <= item) low = tried;
        else end = tried;
    }
    return low;
}

/* Maps a random word to a number from 0 to limit - 1, which is the top of their product. */
FUNCTION u32 below(u32 limit, u64 random) { return (u32)(((random >> 32) * limit + ((u64)(u32)random * limit >> 32)) >> 32); }

/* Returns the column with which a segment starts, as the oracle's Data.firstColumn does. */
FUNCTION u32 first_column(const struct piece *piece, u64 segment) {
    u64 x = piece->seed + (segment + 1) * 0x9e3779b97f4a7c15ull;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
    x = (x ^ x >> 27) * 0x94d049bb133111ebull;
    return segment == 0 ? 0 : below(piece->period, x ^ x >> 31);
}

/* Returns the job's item with that number. Every lane must call it, since each works out where some of the segments start. */
FUNCTION struct item begin_item(const struct piece *piece, u32 number, struct thread thread) {
    u64 boundary = (piece->start / ITEM_BYTES + (number - piece->first_item)) * ITEM_BYTES;
    u64 end = piece->end < boundary + ITEM_BYTES ? piece->end : boundary + ITEM_BYTES;
    struct item item;
    item.piece = piece;
    item.start = piece->start > boundary ? piece->start : boundary;
    item.size = (u32)(end - item.start);
    item.head = least(-(u32)item.start % VECTOR_BYTES, item.size);
    item.tail = item.size - (item.size - item.head) % VECTOR_BYTES;
    item.segment_bytes = piece->period != 0 ? piece->period * piece->element_bytes : (u32)ENDLESS;
    item.segment_starts = thread.segment_starts;

    u64 position = piece->position + (item.start - piece->start);
    u64 first_segment = position / item.segment_bytes;
    item.skip = (u32)(position - first_segment * item.segment_bytes);
    u32 reach = item.skip + item.size + ROW_BYTES + VECTOR_BYTES;
    sync_lanes(); /* some may still be reading the last item's */
    NOT_UNROLLED
    for (u32 i = thread.lane; (u64)i * item.segment_bytes < reach; i += LANES)
        thread.segment_starts[i] = piece->table + first_column(piece, first_segment + i) * piece->element_bytes;
    sync_lanes();
    return item;
}

/* Returns the place so many bytes into a segment. */
FUNCTION struct cursor cursor_in(const struct item *item, u32 segment, u32 within) {
    struct cursor cursor = {segment, item->segment_starts[segment] + within, item->segment_bytes - within};
    return cursor;
}

/* The offset is at most a row past the item's end. */
FUNCTION struct cursor cursor_at(const struct item *item, u32 offset) {
    u32 segment = (item->skip + offset) / item->segment_bytes;
    return cursor_in(item, segment, item->skip + offset - segment * item->segment_bytes);
}

/* Returns the place one row further on. That is at most two segments. */
FUNCTION struct cursor next_row(const struct item *item, struct cursor cursor) {
    if (IS_USUAL(cursor.left > ROW_BYTES)) {
        cursor.at += ROW_BYTES;
        cursor.left -= ROW_BYTES;
        return cursor;
    }
    u32 within = ROW_BYTES - cursor.left;
    u32 skipped = within >= item->segment_bytes;
    return cursor_in(item, cursor.segment + 1 + skipped, skipped ? within - item->segment_bytes : within);
}

/* Returns a mask of a vector's first bytes, of which there are fewer than VECTOR_BYTES. */
FUNCTION vector first_bytes(u32 count) {
    u64 part = (1ull << 8 * (count % 8)) - 1;
    vector mask = {count < 8 ? part : ~0ull, count < 8 ? 0 : part};
    return mask;
}

/* Returns the vector at the cursor. It may be the end of one segment and the start of the next. */
FUNCTION vector content_at(const struct item *item, const u8 *tables, struct cursor cursor) {
    vector v = load_from_table(tables, cursor.at);
    if (IS_USUAL(cursor.left >= VECTOR_BYTES)) return v;
    vector next = load_from_table(tables, item->segment_starts[cursor.segment + 1] - cursor.left);
    vector mask = first_bytes(cursor.left);
    v.low = (v.low & mask.low) | (next.low & ~mask.low);
    v.high = (v.high & mask.high) | (next.high & ~mask.high);
    return v;
}

/* An edge is the bytes of an item before its first whole vector, or after its last. It has whole elements. */
enum { EDGES = 2 };

struct edge {
    u32 offset, size;
};

FUNCTION struct edge edge_of(const struct item *item, u32 which) {
    struct edge edge = {which == 0 ? 0 : item->tail, which == 0 ? item->head : item->size - item->tail};
    return edge;
}

#endif
