/* Device, pinned and managed memory. The bytes are in the hub. A device pointer is an address that faults if the host touches it. */
#ifndef ALLCHECK_MEMORY_H
#define ALLCHECK_MEMORY_H

#include "../attributes.h"
#include "../protocol.h"
#include "site.h"

/* A location is a gpu, LOCATION_HOST for pinned memory, or one of these. The host can touch any location but a gpu. */
#define LOCATION_MANAGED (-2)
#define LOCATION_PAGEABLE (-3)

/* Portable, mapped and write-combined. All pinned memory here is portable and mapped. */
#define ALL_HOST_ALLOC_FLAGS 7u

/* Sets *pointer only on success. The location is not LOCATION_PAGEABLE, and the size is above 0. */
enum status acmock_alloc(int location, size_t size, void **pointer, site where);
/* The same as the CUDA runtime and HIP have it: a size of 0 succeeds, and *pointer is NULL unless there is memory. */
enum status acmock_alloc_or_null(int location, size_t size, void **pointer, site where);
/* The same, for pinned memory with cudaHostAlloc's flags, and for rows on the current GPU. */
enum status acmock_alloc_pinned(size_t size, unsigned flags, void **pointer, site where);
enum status acmock_alloc_rows(size_t width, size_t height, void **pointer, size_t *pitch, site where);
/* These are acmock_alloc for MEMORY_STATIC and MEMORY_OF_NCCL. */
enum status acmock_alloc_static(int gpu, size_t size, void **pointer, site where);
enum status acmock_alloc_for_nccl(int gpu, size_t size, void **pointer, site where);

/* Waits for the GPU where CUDA's free does, and releases a buffer. A pointer that is not ours, or is of another kind, is reported. */
enum status acmock_release(void *pointer, enum memory_kind kind, site where);
/* The same for MEMORY_ALLOCATED, at once or in a stream's order. NULL is allowed. */
enum status acmock_free(void *pointer, site where);
enum status acmock_free_async(void *pointer, void *stream, site where);
/* Each is acmock_free, but reports memory that CUDA frees with the other. */
enum status acmock_free_device(void *pointer, site where);
enum status acmock_free_pinned(void *pointer, site where);

/* Gives up the addresses of the buffers that have ended since: those of graphs that are gone, and a pool's host memory whose free has run. */
HIDDEN void retire_ended_buffers(void);

/* Makes a new buffer the current context's, which then releases it if it is destroyed. */
HIDDEN void own_memory(void *pointer);
/* Returns the context of the buffer with that start, which is on that GPU. */
void *acmock_context_of_memory(void *start, int gpu);

/* Waits for the GPU, and releases the memory, streams and events that the process has made on it. */
enum status acmock_reset(int gpu, site where);

/* Returns LOCATION_PAGEABLE for a pointer that is not ours. A recently freed one is still ours. */
int acmock_location(const void *pointer);

/* Returns what lies from the pointer to the end of its buffer. For pageable memory, the buffer is 0 and the size has no limit. */
struct range acmock_locate(const void *pointer);

/* Gives a GPU's free and total memory, in bytes. Either pointer may be NULL. */
enum status acmock_memory_info(int gpu, size_t *available, size_t *total);

#endif
