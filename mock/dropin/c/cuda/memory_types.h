/* What the driver's files about memory have in common. */
#ifndef ALLCHECK_CUDA_MEMORY_TYPES_H
#define ALLCHECK_CUDA_MEMORY_TYPES_H

#include "../client/places.h"
#include "contexts.h"

SAME_SIZE(struct place, CUmemLocation);
SAME_SIZE(struct access_grant, CUmemAccessDesc);

static inline void *pointer_to(CUdeviceptr address) { return (void *)(uintptr_t)address; }

static inline struct place place_of(CUmemLocation location) { return (struct place){.type = (int)location.type, .id = location.id}; }

#endif
