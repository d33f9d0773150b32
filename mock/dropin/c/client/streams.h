/* Streams, in the terms that CUDA and HIP have in common.
 *
 * A stream is a pointer as the program holds it: NULL or cudaStreamLegacy for a GPU's default stream, cudaStreamPerThread for the
 * thread's own, or what acmock_stream_create gave. Unless a function takes a GPU, it acts on acmock_current_or_first. */
#ifndef ALLCHECK_STREAMS_H
#define ALLCHECK_STREAMS_H

#include <stdbool.h>

#include "../protocol.h"
#include "site.h"

/* A stream that is non-blocking is not ordered against the default stream. On failure, *stream is NULL. */
enum status acmock_stream_create(void **stream, bool non_blocking, site where);
/* The hub refuses a default stream. */
enum status acmock_stream_destroy(void *stream, site where);

/* Returns the hub's handle, and makes a default stream of the GPU on its first use. For a default stream of GPU -1 it returns 0. */
int64_t acmock_stream(void *stream, int gpu);

/* Waits for the stream. Operations that were aborted count as done. */
enum status acmock_stream_sync(void *stream, site where);
/* The same, but it returns STATUS_NOT_READY in place of waiting. */
enum status acmock_stream_query(void *stream, site where);
/* Waits for all of the process's streams on the GPU. */
enum status acmock_device_sync(int gpu, site where);

#endif
