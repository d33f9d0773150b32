/* Hints about managed memory. They move nothing, since the host and the mock GPUs share it, and are kept for each page to be read back.
 *
 * Each function checks its own arguments. Libraries try them on memory that may not be managed, so that is STATUS_INVALID and no mistake. */
#ifndef ALLCHECK_MANAGED_H
#define ALLCHECK_MANAGED_H

#include "places.h"
#include "site.h"

/* Returns the place that CUDA 12 means by an ordinal. */
static inline struct place place_of_ordinal(int ordinal) {
    return ordinal == ORDINAL_OF_HOST ? (struct place){.type = PLACE_HOST} : (struct place){.type = PLACE_DEVICE, .id = ordinal};
}

enum status acmock_prefetch(const void *pointer, size_t size, struct place place, unsigned flags, void *stream, site where);
/* The advice is a cudaMemoryAdvise. */
enum status acmock_advise(const void *pointer, size_t size, int advice, struct place place);
/* Only checks its arguments. The size is 0, or that of the whole buffer. */
enum status acmock_attach(const void *start, size_t size, unsigned flags, void *stream, site where);

/* Gives so many of cudaMemRangeAttribute, each as ints that fill its size. */
enum status acmock_range_attributes(void **values, const size_t *value_sizes, const int *attributes, size_t count, const void *pointer,
                                    size_t size);

#endif
