#include "events.h"

#include "gpus.h"
#include "hub.h"
#include "report.h"
#include "streams.h"

#define NANOSECONDS_PER_MILLISECOND 1e6

static int64_t handle_of(void *event) { return (intptr_t)event; }

enum status acmock_event_create(void **event, site where) {
    struct reply reply = ASK(new_event, where, .gpu = acmock_current_or_first());
    *event = (void *)(uintptr_t)reply.result.handle;
    return reply.status;
}

enum status acmock_event_destroy(void *event, site where) { return ASK(destroy_event, where, .event = handle_of(event)).status; }

enum status acmock_event_record(void *event, void *stream, site where) {
    return ASK(record_event, where, .event = handle_of(event), .stream = acmock_stream(stream, acmock_current_or_first())).status;
}

enum status acmock_stream_wait_event(void *stream, void *event, site where) {
    return ASK(wait_event, where, .event = handle_of(event), .stream = acmock_stream(stream, acmock_current_or_first())).status;
}

static struct reply sync_event(void *event, enum mode mode, site where) { return ASK(sync_event, where, .event = handle_of(event), .mode = mode); }

enum status acmock_event_sync(void *event, site where) { return sync_event(event, acmock_blocking(), where).status; }

enum status acmock_event_query(void *event, site where) { return sync_event(event, MODE_POLL, where).status; }

enum status acmock_event_elapsed(float *milliseconds, void *from, void *to, site where) {
    struct reply start = sync_event(from, MODE_POLL, where);
    struct reply end = sync_event(to, MODE_POLL, where);
    if (start.status != STATUS_OK) return start.status;
    if (end.status != STATUS_OK) return end.status;
    if (start.result.event_time == 0 || end.result.event_time == 0) {
        acmock_report(where, "asked for the time between two events, of which one was never recorded");
        return STATUS_INVALID;
    }
    *milliseconds = (float)((double)(end.result.event_time - start.result.event_time) / NANOSECONDS_PER_MILLISECOND);
    return STATUS_OK;
}
