/* The kernel that checks a buffer. It reads each byte of the job's pieces once, and no other.
 * Its atomics are one for each warp, one for each item that has a digest, and two for each item that has wrong elements. */
#ifndef ALLCHECK_KERNELS_CHECK_H
#define ALLCHECK_KERNELS_CHECK_H

#include "digest.h"
#include "elements.h"
#include "item.h"

/* What one lane has found in one item. first_wrong is an offset in that, and ITEM_BYTES while none is wrong. */
struct tally {
    u32 wrong_elements, first_wrong;
    u64 digest;
};

/* How the vectors of one item are judged. */
struct rules {
    struct format format;
    const u8 *tables;
    /* The same offset finds an element's width here as its least key in the tables. */
    const u8 *widths;
    int has_widths, has_digest;
    /* Where in its digest's region the item starts: so many bytes into the word with that index. */
    u32 digest_word, digest_bytes;
};

FUNCTION vector load_bytes(const u8 *from, u32 count) {
    vector v = {0, 0};
    NOT_UNROLLED
    for (u32 i = 0; i < count; i++) {
        u64 byte = (u64)from[i] << 8 * (i % 8);
        v.low |= i < 8 ? byte : 0;
        v.high |= i < 8 ? 0 : byte;
    }
    return v;
}

/* Counts the elements of a verdict on the vector at that offset in the item. */
FUNCTION void note_wrong(struct tally *tally, struct format format, vector verdict, u32 offset) {
    if (IS_USUAL((verdict.low | verdict.high) == 0)) return;
    tally->wrong_elements += count_ones(verdict.low) + count_ones(verdict.high);
    u32 top = verdict.low != 0 ? lowest_one(verdict.low) : 64 + lowest_one(verdict.high);
    tally->first_wrong = least(tally->first_wrong, offset + (top - format.top) / 8);
}

/* Judges the bytes of the mask, at that offset in the item. The vector's other bytes are 0. */
FUNCTION void check_vector(struct tally *tally, const struct item *item, struct rules rules, vector got, vector mask, u32 offset,
                           struct cursor cursor) {
    vector want = content_at(item, rules.tables, cursor);
    if (rules.has_digest) tally->digest += digest_of(got, rules.digest_word, rules.digest_bytes + offset);
    vector verdict;
    if (rules.has_widths) {
        vector widths = content_at(item, rules.widths, cursor);
        verdict.low = out_of_bounds(rules.format, got.low, want.low, widths.low);
        verdict.high = out_of_bounds(rules.format, got.high, want.high, widths.high);
    } else {
        if (IS_USUAL(((got.low ^ want.low) | (got.high ^ want.high)) == 0)) return;
        verdict.low = unequal(rules.format, got.low, want.low);
        verdict.high = unequal(rules.format, got.high, want.high);
    }
    verdict.low &= mask.low;
    verdict.high &= mask.high;
    note_wrong(tally, rules.format, verdict, offset);
}

FUNCTION void check_rows(struct tally *tally, const struct item *item, struct rules rules, const u8 *memory, u32 lane) {
    vector all = {~0ull, ~0ull};
    u32 offset = item->head + lane * VECTOR_BYTES;
    struct cursor cursor = cursor_at(item, offset);
    NOT_UNROLLED
    for (; offset < item->tail; offset += LOADS_IN_FLIGHT * ROW_BYTES) {
        vector got[LOADS_IN_FLIGHT];
        UNROLLED
        for (u32 row = 0; row < LOADS_IN_FLIGHT; row++)
            if (offset + row * ROW_BYTES < item->tail) got[row] = load_aligned(memory + offset + row * ROW_BYTES);
        UNROLLED
        for (u32 row = 0; row < LOADS_IN_FLIGHT; row++) {
            if (offset + row * ROW_BYTES >= item->tail) break;
            check_vector(tally, item, rules, got[row], all, offset + row * ROW_BYTES, cursor);
            cursor = next_row(item, cursor);
        }
    }
}

FUNCTION struct tally check_item(const struct item *item, const u8 *tables, const u8 *memory, u32 lane) {
    const struct piece *piece = item->piece;
    struct rules rules;
    rules.format = format_of(piece);
    rules.tables = tables;
    rules.widths = tables + (piece->widths - piece->table);
    rules.has_widths = piece->has_widths;
    rules.has_digest = piece->digest_at != 0;
    rules.digest_word = (u32)((item->start - piece->digest_origin) / 4);
    rules.digest_bytes = (u32)(item->start - piece->digest_origin) % 4;

    struct tally tally = {0, ITEM_BYTES, 0};
    if (rules.has_widths || rules.has_digest) {
        check_rows(&tally, item, rules, memory, lane);
    } else { /* most items are so, and get a loop that is compiled for just that */
        struct rules exact = rules;
        exact.has_widths = 0;
        exact.has_digest = 0;
        check_rows(&tally, item, exact, memory, lane);
    }
    NOT_UNROLLED
    for (u32 which = lane; which < EDGES; which += LANES) {
        struct edge edge = edge_of(item, which);
        if (edge.size == 0) continue;
        vector got = load_bytes(memory + edge.offset, edge.size);
        check_vector(&tally, item, rules, got, first_bytes(edge.size), edge.offset, cursor_at(item, edge.offset));
    }
    return tally;
}

/* Adds the lanes' tallies to the job's answer. Every lane must call it. */
FUNCTION void report(struct job *job, const struct item *item, struct tally tally, u32 lane) {
    u32 digest_at = item->piece->digest_at;
    if (digest_at != 0) {
        u64 digest = sum_of_lanes(tally.digest);
        if (lane == 0) add_to_total((u64 *)((u8 *)job + digest_at), digest);
    }
    if (!holds_on_any_lane(tally.wrong_elements != 0)) return;
    u64 wrong_elements = sum_of_lanes(tally.wrong_elements);
    u32 first_wrong = least_of_lanes(tally.first_wrong);
    if (lane != 0) return;
    add_to_total(&job->wrong_elements, wrong_elements);
    lower_to(&job->first_wrong, item->start + first_wrong);
}

FUNCTION void check_job(struct job *job, const u8 *buffer, struct thread thread) {
    u64 checked_bytes = 0;
    u32 index = 0;
    for (u32 number = thread.warp; number < job->items; number += thread.warps) {
        index = find_piece(job, number, index);
        struct item item = begin_item(pieces_of(job) + index, number, thread);
        struct tally tally = check_item(&item, tables_of(job), buffer + item.start, thread.lane);
        report(job, &item, tally, thread.lane);
        checked_bytes += item.size;
    }
    if (thread.lane == 0 && checked_bytes != 0) add_to_total(&job->checked_bytes, checked_bytes);
}

#endif
