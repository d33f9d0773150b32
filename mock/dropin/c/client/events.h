/* Events, in the terms that CUDA and HIP have in common. An event is the hub's handle, cast to a pointer. A stream is as in streams.h. */
#ifndef ALLCHECK_EVENTS_H
#define ALLCHECK_EVENTS_H

#include "../protocol.h"
#include "site.h"

/* The flags of an event. The first says only how the host waits. */
#define EVENT_BLOCKING_SYNC 1u
#define EVENT_DISABLE_TIMING 2u
#define EVENT_INTERPROCESS 4u
/* The flag of a record or a wait by which a capture makes a node of it. */
#define EVENT_EXTERNAL 1u
#define EVENT_HANDLE_BYTES 64

/* On failure, *event is NULL. */
enum status acmock_event_create(void **event, unsigned flags, site where);
enum status acmock_event_destroy(void *event, site where);

/* Makes the event stand for what is in the stream now. */
enum status acmock_event_record(void *event, void *stream, unsigned flags, site where);
/* Makes the stream's later operations wait for the event. */
enum status acmock_stream_wait_event(void *stream, void *event, unsigned flags, site where);

/* Waits for the event. One that was never recorded has happened. */
enum status acmock_event_sync(void *event, site where);
/* The same, but it returns STATUS_NOT_READY in place of waiting. */
enum status acmock_event_query(void *event, site where);

/* Gives the time between two events, without waiting for either. */
enum status acmock_event_elapsed(float *milliseconds, void *from, void *to, site where);

/* The first gives a handle with which the second, in another process, makes an event that shares this one's recordings. */
enum status acmock_event_export(char handle[EVENT_HANDLE_BYTES], void *event, site where);
enum status acmock_event_open(void **event, const char handle[EVENT_HANDLE_BYTES], site where);

#endif
