/* What a stream has the host do, on the thread of host_thread.h. The stream's later operations wait for it. A stream is as in streams.h. */
#ifndef ALLCHECK_HOST_CALLS_H
#define ALLCHECK_HOST_CALLS_H

#include "../protocol.h"
#include "site.h"

/* Each of these two reports a function that is NULL. */
enum status acmock_host_function(void *stream, void (*function)(void *), void *argument, site where);

/* The callback is CUDA's kind: it is given the stream as the program named it, the stream's result, and the argument. */
enum status acmock_host_callback(void *stream, void *named_stream, void *callback, void *argument, site where);

/* Enqueues a copy of which at least one side is pageable, for a graph: that memory is read or written at each launch. */
enum status acmock_host_copy(void *to, const void *from, size_t size, void *stream, site where);

#endif
