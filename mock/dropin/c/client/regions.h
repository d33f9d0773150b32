/* The table of the address ranges that stand for the hub's buffers. */
#ifndef ALLCHECK_REGIONS_H
#define ALLCHECK_REGIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../attributes.h"
#include "../protocol.h"

/* This much past a region's end is reserved with it, so that an overrun is still known for that buffer's.
 * Registered memory has no guard, since its addresses are the program's. */
#define GUARD_BYTES 4096
/* The owner of a region that this process cannot free: one that is freed already, or its parent's. */
#define NO_OWNER (-1)

struct region {
    char *start;
    size_t size;
    /* The hub's handle. */
    int64_t buffer;
    /* As acmock_location gives it. */
    int location;
    /* The GPU that was current when it was made, or NO_OWNER. */
    int owner;
    /* Where the hub's bytes are mapped, or NULL. For device memory it is an address that the program never learns. */
    char *mapping;
    enum memory_kind kind;
    /* The hub's handle for the pool that it is from, or 0. */
    int64_t pool;
    /* The PROPERTY_ bits of that pool. */
    int properties;
    /* Those with which the program allocated or registered host memory. */
    unsigned host_flags;
    /* CUDA's attribute of that name, which changes nothing here. */
    bool syncs_memops;
    /* What regions_hints gave, or NULL. */
    void *hints;
};

/* Returns false if there is no memory for the entry. */
HIDDEN bool regions_add(struct region region);

/* Returns a copy of the region that holds the pointer. If there is none, the copy's buffer is 0. */
HIDDEN struct region regions_find(const void *pointer);

/* Returns the start of the region that has the hub's buffer, or NULL. */
HIDDEN char *regions_start_of(int64_t buffer);

/* Whether any region shares a byte with the range. */
HIDDEN bool regions_overlap(const char *start, size_t size);

/* Returns the start of some region that a reset of the GPU releases, or NULL. */
HIDDEN char *regions_any_owned_by(int gpu);

HIDDEN void regions_set_syncs_memops(char *start, bool value);

/* Returns room for the hints about a region, which is zeroed at first and lasts until that is retired. Returns NULL if there is no memory. */
HIDDEN void *regions_hints(char *start, size_t size);

/* Marks a region of the table as freed. It stays there for a while, so that a late use is named as one. Its addresses are then unmapped.
 * Registered memory leaves the table at once, and stays mapped. */
HIDDEN void regions_retire(char *start);

#endif
