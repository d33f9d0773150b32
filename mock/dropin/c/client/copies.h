/* Copies and fills. A stream is as in streams.h. */
#ifndef ALLCHECK_COPIES_H
#define ALLCHECK_COPIES_H

#include "../protocol.h"
#include "site.h"

/* Enqueues a copy between any two kinds of memory. With pageable memory on either side it waits for the stream and copies at once, as CUDA does. */
enum status acmock_copy(void *to, const void *from, size_t size, void *stream, site where);
/* Copies on the default stream, and waits for that. */
enum status acmock_copy_and_wait(void *to, const void *from, size_t size, site where);

/* Enqueues the setting of each byte to the low 8 bits of value. */
enum status acmock_fill(void *to, int value, size_t size, void *stream, site where);

#endif
