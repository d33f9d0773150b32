/* Device, pinned and managed memory. The bytes are in the hub. A device pointer is an address that faults if the host touches it. */
#ifndef ALLCHECK_MEMORY_H
#define ALLCHECK_MEMORY_H

#include "../protocol.h"
#include "site.h"

/* A location is a gpu, LOCATION_HOST for pinned memory, or one of these. The host can touch any location but a gpu. */
#define LOCATION_MANAGED (-2)
#define LOCATION_PAGEABLE (-3)

/* Sets *pointer only on success. The location is not LOCATION_PAGEABLE, and the size is above 0. */
enum status acmock_alloc(int location, size_t size, void **pointer, site where);
/* The same as the CUDA runtime and HIP have it: a size of 0 succeeds, and *pointer is NULL unless there is memory. */
enum status acmock_alloc_or_null(int location, size_t size, void **pointer, site where);

/* Waits for the GPU, as CUDA's free does, and frees. NULL is allowed, and any other pointer that is not ours is reported. */
enum status acmock_free(void *pointer, site where);

/* Waits for the GPU, and releases the memory, streams and events that the process has made on it. */
enum status acmock_reset(int gpu, site where);

/* Returns LOCATION_PAGEABLE for a pointer that is not ours. A recently freed one is still ours. */
int acmock_location(const void *pointer);

/* Returns what lies from the pointer to the end of its buffer. For pageable memory, the buffer is 0 and the size has no limit. */
struct range acmock_locate(const void *pointer);

/* Gives a GPU's free and total memory, in bytes. Either pointer may be NULL. */
enum status acmock_memory_info(int gpu, size_t *available, size_t *total);

#endif
