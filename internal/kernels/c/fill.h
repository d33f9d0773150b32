/* The kernel that fills a buffer. It writes each byte of the job's pieces, and no other. */
#ifndef ALLCHECK_KERNELS_FILL_H
#define ALLCHECK_KERNELS_FILL_H

#include "item.h"

FUNCTION void store_bytes(u8 *to, vector v, u32 count) {
    NOT_UNROLLED
    for (u32 i = 0; i < count; i++) to[i] = (u8)((i < 8 ? v.low : v.high) >> 8 * (i % 8));
}

FUNCTION void fill_item(const struct item *item, const u8 *tables, u8 *memory, u32 lane) {
    u32 offset = item->head + lane * VECTOR_BYTES;
    struct cursor cursor = cursor_at(item, offset);
    NOT_UNROLLED
    for (; offset < item->tail; offset += ROW_BYTES) {
        store_aligned(memory + offset, content_at(item, tables, cursor));
        cursor = next_row(item, cursor);
    }
    NOT_UNROLLED
    for (u32 which = lane; which < EDGES; which += LANES) {
        struct edge edge = edge_of(item, which);
        if (edge.size > 0) store_bytes(memory + edge.offset, content_at(item, tables, cursor_at(item, edge.offset)), edge.size);
    }
}

FUNCTION void fill_job(const struct job *job, u8 *buffer, struct thread thread) {
    u32 index = 0;
    for (u32 number = thread.warp; number < job->items; number += thread.warps) {
        index = find_piece(job, number, index);
        struct item item = begin_item(pieces_of(job) + index, number, thread);
        fill_item(&item, tables_of(job), buffer + item.start, thread.lane);
    }
}

#endif
