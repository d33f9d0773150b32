/* Streams, in the terms that CUDA and HIP have in common.
 *
 * A stream is a pointer as the program holds it: NULL or cudaStreamLegacy for a GPU's default stream, cudaStreamPerThread for the
 * thread's own, or what acmock_stream_create gave. Unless a function takes a GPU, it acts on acmock_current_or_first. */
#ifndef ALLCHECK_STREAMS_H
#define ALLCHECK_STREAMS_H

#include <stdbool.h>

#include "../attributes.h"
#include "../protocol.h"
#include "site.h"

/* A stream with this flag is not ordered against the default stream. */
#define STREAM_NON_BLOCKING 1u
/* A lower number is a higher priority. The range is an H100's. */
#define LEAST_PRIORITY 0
#define GREATEST_PRIORITY (-5)

/* The priority is brought within the range. On failure, *stream is NULL. */
enum status acmock_stream_create(void **stream, unsigned flags, int priority, site where);
/* The hub refuses a default stream. */
enum status acmock_stream_destroy(void *stream, site where);

/* Whether this is the default stream of a GPU or of a thread, which depends on the caller's GPU. */
bool acmock_is_default_stream(const void *stream);
/* Returns the hub's handle, and makes a default stream of the GPU on its first use. For a default stream of GPU -1 it returns 0. */
int64_t acmock_stream(void *stream, int gpu);
/* The same, on the caller's GPU. */
HIDDEN int64_t stream_handle(void *stream);
/* Undoes that, for a stream that is not a default one. */
HIDDEN void *stream_of_handle(int64_t handle);
/* Takes the status of a request whose only arguments are handles, and returns CUDA's for one that is unknown or destroyed. */
HIDDEN enum status handle_status(enum status status);

enum status acmock_stream_describe(void *stream, struct stream_info *info, site where);
enum status acmock_stream_flags(void *stream, unsigned *flags, site where);
enum status acmock_stream_priority(void *stream, int *priority, site where);
enum status acmock_stream_ordinal(void *stream, int *ordinal, site where);
enum status acmock_stream_id(void *stream, unsigned long long *id, site where);
enum status acmock_stream_set_priority(void *stream, int priority, site where);
/* Either pointer may be NULL. */
enum status acmock_priority_range(int *least, int *greatest);

/* Whether the stream is in a capture. It asks the hub only while some note_capture of the process lacks its note_capture_end. */
bool acmock_is_capturing(void *stream);
HIDDEN void note_capture(void);
HIDDEN void note_capture_end(void);

/* Each waits as a step of another call, such as a copy: for the stream, or for all of the process's streams on the GPU.
 * Operations that were aborted count as done. */
enum status acmock_stream_sync(void *stream, site where);
enum status acmock_device_sync(int gpu, site where);
/* The same, for a program that has asked for just that, which it may not do beside a capture. */
enum status acmock_stream_sync_explicitly(void *stream, site where);
enum status acmock_device_sync_explicitly(int gpu, site where);
/* The same as acmock_stream_sync_explicitly, but it returns STATUS_NOT_READY in place of waiting. */
enum status acmock_stream_query(void *stream, site where);

#endif
