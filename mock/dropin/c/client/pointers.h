/* What CUDA can tell about a pointer. No question is a mistake. */
#ifndef ALLCHECK_POINTERS_H
#define ALLCHECK_POINTERS_H

#include <stdbool.h>

#include "../protocol.h"

struct pointer_facts {
    /* As acmock_location gives it, but LOCATION_PAGEABLE for anything that has no memory now. */
    int location;
    /* That of the memory's GPU, or for host memory of the GPU that was current when it was made. */
    int ordinal;
    /* The buffer, or the reserved range. Its start is NULL if there is none. */
    char *start;
    size_t size;
    /* The part of that which the pointer's memory fills. */
    char *mapping_start;
    size_t mapping_size;
    /* The hub's handles for the buffer or the physical memory, and for its pool. */
    int64_t id, pool;
    enum memory_kind kind;
    /* The PROPERTY_ bits of its pool or its physical memory. */
    int properties;
    unsigned host_flags;
    bool syncs_memops;
};

struct pointer_facts acmock_describe_pointer(const void *pointer);

/* Returns false if the pointer has no memory. */
bool acmock_set_syncs_memops(const void *pointer, bool value);

#endif
