/* Copies and fills. A stream is as in streams.h. */
#ifndef ALLCHECK_COPIES_H
#define ALLCHECK_COPIES_H

#include "../protocol.h"
#include "site.h"

/* Whether one of CUDA's functions has "Async" in its name. Even one that does not holds the host up only if it touches host memory. */
enum synchrony { SYNCHRONOUS, ASYNCHRONOUS };

/* Rows of bytes. A pitch is the distance from the start of one row to that of the next. */
struct copied_rows {
    void *to;
    size_t to_pitch;
    const void *from;
    size_t from_pitch;
    size_t width, height;
};

/* Rows in each of which the low pattern_size bytes of the pattern are repeated count times. The pattern's size is 1, 2 or 4. */
struct filled_rows {
    void *to;
    size_t pitch;
    unsigned pattern;
    size_t pattern_size, count, height;
};

static inline struct copied_rows one_row(void *to, const void *from, size_t size) {
    return (struct copied_rows){.to = to, .from = from, .width = size, .height = 1};
}

/* Enqueues a copy between any two kinds of memory. With pageable memory on either side it waits for the stream and copies at once. */
enum status acmock_copy(void *to, const void *from, size_t size, void *stream, site where);
/* Copies on the default stream, and waits for that. */
enum status acmock_copy_and_wait(void *to, const void *from, size_t size, site where);

/* Copies as CUDA does. So an asynchronous copy of a small row from pageable memory to a GPU takes the bytes at once, and does not wait.
 * A synchronous copy between two GPUs on the legacy stream is ordered as acmock_copy_between's is. */
enum status acmock_copy_rows(struct copied_rows rows, void *stream, enum synchrony synchrony, site where);
/* The same, for asynchronous copies of one row each. */
enum status acmock_copy_batch(void *const *to, const void *const *from, const size_t *sizes, size_t count, void *stream, site where);
/* Copies after all the work of both GPUs, and before any more, as cudaMemcpyPeer does. */
enum status acmock_copy_between(void *to, int to_gpu, const void *from, int from_gpu, size_t size, site where);

/* Enqueues the setting of each byte to the low 8 bits of value. */
enum status acmock_fill(void *to, int value, size_t size, void *stream, site where);
enum status acmock_fill_rows(struct filled_rows rows, void *stream, enum synchrony synchrony, site where);

#endif
