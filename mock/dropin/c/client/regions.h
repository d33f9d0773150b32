/* The table of the address ranges that stand for the hub's buffers. */
#ifndef ALLCHECK_REGIONS_H
#define ALLCHECK_REGIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../attributes.h"

/* This much past a region's end is reserved with it, so that an overrun is still known for that buffer's. */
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
};

/* Returns false if there is no memory for the entry. */
HIDDEN bool regions_add(struct region region);

/* Returns a copy of the region that holds the pointer. If there is none, the copy's buffer is 0. */
HIDDEN struct region regions_find(const void *pointer);

/* Returns the start of some region that the GPU owns, or NULL. */
HIDDEN char *regions_any_owned_by(int gpu);

/* Marks a region of the table as freed. It stays there for a while, so that a late use is named as one. Its addresses are then unmapped. */
HIDDEN void regions_retire(char *start);

#endif
