#include "copies.h"

#include "gpus.h"
#include "hub.h"
#include "memory.h"
#include "regions.h"
#include "report.h"
#include "streams.h"

/* If the buffer is mapped, the hub checks the access and the client copies. Otherwise the bytes go over the socket. */
static enum status copy_from_pageable(void *to, const void *from, size_t size, site where) {
    struct region region = regions_find(to);
    struct range target = {.buffer = region.buffer, .offset = (char *)to - region.start, .size = (int64_t)size};
    if (region.mapping == NULL) {
        struct write_request request = {.target = target};
        return acmock_ask_with(write_request(&request), where, (struct payload){.outgoing = from, .size = size}).status;
    }
    enum status status = ASK(write, where, .target = target, .mapped = true).status;
    if (status == STATUS_OK) memcpy(region.mapping + target.offset, from, size);
    return status;
}

static enum status copy_to_pageable(void *to, const void *from, size_t size, site where) {
    struct region region = regions_find(from);
    struct range source = {.buffer = region.buffer, .offset = (const char *)from - region.start, .size = (int64_t)size};
    if (region.mapping == NULL) {
        struct read_request request = {.source = source};
        return acmock_ask_with(read_request(&request), where, (struct payload){.incoming = to, .size = size}).status;
    }
    enum status status = ASK(read, where, .source = source, .mapped = true).status;
    if (status == STATUS_OK) memcpy(to, region.mapping + source.offset, size);
    return status;
}

enum status acmock_copy(void *to, const void *from, size_t size, void *stream, site where) {
    if (size == 0) return STATUS_OK;
    if (to == NULL || from == NULL) {
        acmock_report(where, "the %s of a copy of %zu bytes is NULL", to == NULL ? "destination" : "source", size);
        return STATUS_INVALID;
    }
    if (size > INT64_MAX) {
        acmock_report(where, "a copy of %zu bytes is larger than any memory", size);
        return STATUS_INVALID;
    }
    struct range target = acmock_locate(to);
    struct range source = acmock_locate(from);
    if (target.buffer != 0 && source.buffer != 0) {
        struct call copy = {
            .kind = KIND_COPY,
            .stream = acmock_stream(stream, acmock_current_or_first()),
            .send = source,
            .recv = target,
            .count = (int64_t)size,
            .site = where,
        };
        return ASK(enqueue, NULL, .calls = &copy, .calls_length = 1).status;
    }

    enum status status = acmock_stream_sync(stream, where);
    if (status != STATUS_OK) return status;
    if (target.buffer != 0) return copy_from_pageable(to, from, size, where);
    if (source.buffer != 0) return copy_to_pageable(to, from, size, where);
    memmove(to, from, size);
    return STATUS_OK;
}

enum status acmock_copy_and_wait(void *to, const void *from, size_t size, site where) {
    enum status status = acmock_copy(to, from, size, NULL, where);
    if (status != STATUS_OK) return status;
    return acmock_stream_sync(NULL, where);
}

enum status acmock_fill(void *to, int value, size_t size, void *stream, site where) {
    int64_t handle = acmock_stream(stream, acmock_current_or_first());
    return ASK(fill, where, .stream = handle, .target = acmock_locate(to), .size = (int64_t)size, .value = value & 0xff).status;
}
