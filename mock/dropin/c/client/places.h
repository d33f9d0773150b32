/* How CUDA's pools and virtual memory name a place. The driver's types and the runtime's have the same layouts and values. */
#ifndef ALLCHECK_PLACES_H
#define ALLCHECK_PLACES_H

#include <stdbool.h>

#include "../protocol.h"
#include "gpus.h"

enum { PLACE_NONE, PLACE_DEVICE, PLACE_HOST, PLACE_HOST_NUMA, PLACE_HOST_NUMA_CURRENT, PLACE_INVISIBLE };
/* cudaCpuDeviceId and cudaInvalidDeviceId. */
enum { ORDINAL_OF_HOST = -1, NO_ORDINAL = -2 };
enum { ALLOCATION_PINNED = 1, ALLOCATION_MANAGED = 2 };
enum { HANDLE_TYPE_NONE = 0, HANDLE_TYPE_DESCRIPTOR = 1 };

/* CUmemLocation. */
struct __attribute__((may_alias)) place {
    int type, id;
};

/* CUmemAccessDesc. */
struct __attribute__((may_alias)) access_grant {
    struct place place;
    int protection;
};

/* Gives the place's gpu, or LOCATION_HOST. Returns false if there is no such place. The host has one NUMA node. */
static inline bool location_of_place(struct place place, int *location) {
    if (place.type == PLACE_DEVICE) {
        *location = acmock_gpu_of(place.id);
        return *location >= 0;
    }
    *location = LOCATION_HOST;
    return place.type == PLACE_HOST || (place.type == PLACE_HOST_NUMA && place.id == 0);
}

/* Undoes that, for a pool or physical memory. */
static inline struct place place_of_memory(struct memory_info memory) {
    if (memory.location == LOCATION_HOST) return (struct place){.type = memory.properties & PROPERTY_NUMA ? PLACE_HOST_NUMA : PLACE_HOST};
    int ordinal = acmock_ordinal_of((int)memory.location);
    return ordinal >= 0 ? (struct place){.type = PLACE_DEVICE, .id = ordinal} : (struct place){.type = PLACE_INVISIBLE, .id = NO_ORDINAL};
}

static inline bool is_protection(int value) { return value == PROTECTION_NONE || value == PROTECTION_READ || value == PROTECTION_READ_WRITE; }

#endif
