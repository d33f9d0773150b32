/* Events, in the terms that CUDA and HIP have in common. An event is the hub's handle, cast to a pointer. A stream is as in streams.h. */
#ifndef ALLCHECK_EVENTS_H
#define ALLCHECK_EVENTS_H

#include "../protocol.h"
#include "site.h"

/* On failure, *event is NULL. */
enum status acmock_event_create(void **event, site where);
enum status acmock_event_destroy(void *event, site where);

/* Makes the event stand for what is in the stream now. */
enum status acmock_event_record(void *event, void *stream, site where);
/* Makes the stream's later operations wait for the event. */
enum status acmock_stream_wait_event(void *stream, void *event, site where);

/* Waits for the event. One that was never recorded has happened. */
enum status acmock_event_sync(void *event, site where);
/* The same, but it returns STATUS_NOT_READY in place of waiting. */
enum status acmock_event_query(void *event, site where);

/* Gives the time between two events, without waiting for either. It reports one that was never recorded. */
enum status acmock_event_elapsed(float *milliseconds, void *from, void *to, site where);

#endif
