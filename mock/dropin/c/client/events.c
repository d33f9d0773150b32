#include "events.h"

#include "gpus.h"
#include "hub.h"
#include "ownership.h"
#include "report.h"
#include "streams.h"

#define NANOSECONDS_PER_MILLISECOND 1e6

static int64_t handle_of(void *event) { return (intptr_t)event; }

static enum status take_event(void **event, struct reply reply) {
    *event = (void *)(uintptr_t)reply.result.handle;
    if (reply.status == STATUS_OK) acmock_own(*event, acmock_event_destroy);
    return reply.status;
}

enum status acmock_event_create(void **event, unsigned flags, site where) {
    *event = NULL;
    bool is_untimed = flags & EVENT_DISABLE_TIMING;
    bool is_interprocess = flags & EVENT_INTERPROCESS;
    if (flags > (EVENT_BLOCKING_SYNC | EVENT_DISABLE_TIMING | EVENT_INTERPROCESS)) {
        acmock_refuse(where, "an event cannot be created with the flags %u", flags);
        return STATUS_INVALID;
    }
    if (is_interprocess && !is_untimed) {
        acmock_refuse(where, "an event for other processes must have its timing disabled");
        return STATUS_INVALID;
    }
    return take_event(event, ASK(new_event, where, .gpu = acmock_current_or_first(), .untimed = is_untimed, .interprocess = is_interprocess));
}

enum status acmock_event_destroy(void *event, site where) {
    acmock_disown(event, acmock_event_destroy);
    return handle_status(ASK(destroy_event, where, .event = handle_of(event)).status);
}

static bool check_flags(unsigned flags, const char *verb, site where) {
    if (flags <= EVENT_EXTERNAL) return true;
    acmock_refuse(where, "an event cannot be %s with the flags %u", verb, flags);
    return false;
}

enum status acmock_event_record(void *event, void *stream, unsigned flags, site where) {
    if (!check_flags(flags, "recorded", where)) return STATUS_INVALID;
    return handle_status(ASK(record_event, where, .event = handle_of(event), .stream = stream_handle(stream), .external = flags).status);
}

enum status acmock_stream_wait_event(void *stream, void *event, unsigned flags, site where) {
    if (!check_flags(flags, "waited for", where)) return STATUS_INVALID;
    return handle_status(ASK(wait_event, where, .event = handle_of(event), .stream = stream_handle(stream), .external = flags).status);
}

static enum status sync_event(void *event, enum mode mode, site where) {
    return handle_status(ASK(sync_event, where, .event = handle_of(event), .mode = mode).status);
}

enum status acmock_event_sync(void *event, site where) { return sync_event(event, acmock_blocking(), where); }

enum status acmock_event_query(void *event, site where) { return sync_event(event, MODE_POLL, where); }

enum status acmock_event_elapsed(float *milliseconds, void *from, void *to, site where) {
    struct reply reply = ASK(time_events, where, .from = handle_of(from), .to = handle_of(to));
    enum status status = handle_status(reply.status);
    if (status == STATUS_OK) *milliseconds = (float)((double)reply.result.number / NANOSECONDS_PER_MILLISECOND);
    return status;
}

enum status acmock_event_export(char handle[EVENT_HANDLE_BYTES], void *event, site where) {
    int64_t exported = handle_of(event);
    memset(handle, 0, EVENT_HANDLE_BYTES);
    memcpy(handle, &exported, sizeof exported);
    return handle_status(ASK(export_event, where, .event = exported).status);
}

enum status acmock_event_open(void **event, const char handle[EVENT_HANDLE_BYTES], site where) {
    int64_t exported;
    memcpy(&exported, handle, sizeof exported);
    return take_event(event, ASK(open_event, where, .event = exported, .gpu = acmock_current_or_first()));
}
