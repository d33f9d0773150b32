/* The program's own memory once it is registered, and hints about managed memory. Each function checks its own arguments. */
#ifndef ALLCHECK_HOST_MEMORY_H
#define ALLCHECK_HOST_MEMORY_H

#include "places.h"
#include "site.h"

/* These two return CUDA's result, which the driver and the runtime number alike. The memory keeps its address and its contents. */
int acmock_register_host(void *start, size_t size, unsigned flags, site where);
int acmock_unregister_host(void *start, site where);

/* Gives the flags with which pinned memory was allocated or registered. */
enum status acmock_host_flags(unsigned *flags, const void *pointer);

/* Returns the place that CUDA 12 means by an ordinal, where -1 is the host. */
static inline struct place place_of_ordinal(int ordinal) {
    return ordinal == -1 ? (struct place){.type = PLACE_HOST} : (struct place){.type = PLACE_DEVICE, .id = ordinal};
}

/* Neither changes anything, since the host and the mock GPUs share managed memory. Libraries try both on
 * memory that may not be managed, so that is STATUS_INVALID and no mistake. */
enum status acmock_prefetch(const void *pointer, size_t size, struct place place, unsigned flags, void *stream, site where);
enum status acmock_advise(const void *pointer, size_t size, int advice, struct place place);

#endif
