#include "copies.h"

#include <stdlib.h>

#include "gpus.h"
#include "host_calls.h"
#include "hub.h"
#include "memory.h"
#include "pageable.h"
#include "regions.h"
#include "report.h"
#include "streams.h"

/* CUDA's guide lists a copy to the device of up to this much among the calls that do not hold the host up. */
#define MAX_STAGED (64 << 10)
/* cudaStreamLegacy. */
#define LEGACY_STREAM 1

static bool is_on_gpu(const void *pointer) { return acmock_location(pointer) >= 0; }

/* Reports pageable memory that the copy cannot use. An overrun of a buffer is left to the hub, which can say more. */
static bool can_reach_host(void *to, const void *from, size_t size, site where) {
    if (size > (size_t)acmock_locate(to).size || size > (size_t)acmock_locate(from).size) return true;
    enum copy_fault fault = find_copy_fault(to, from, size);
    if (fault == FAULT_NONE) return true;
    acmock_report(where, "the %s of a copy of %zu bytes is not all %s memory", fault == FAULT_IN_SOURCE ? "source" : "destination", size,
                  fault == FAULT_IN_SOURCE ? "readable" : "writable");
    return false;
}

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
        acmock_refuse(where, "the %s of a copy of %zu bytes is NULL", to == NULL ? "destination" : "source", size);
        return STATUS_INVALID;
    }
    if (size > INT64_MAX) {
        acmock_refuse(where, "a copy of %zu bytes is larger than any memory", size);
        return STATUS_INVALID;
    }
    struct range target = acmock_locate(to);
    struct range source = acmock_locate(from);
    if (target.buffer != 0 && source.buffer != 0) {
        struct call copy = {
            .kind = KIND_COPY,
            .stream = stream_handle(stream),
            .send = source,
            .recv = target,
            .count = (int64_t)size,
            .site = where,
        };
        return ASK(enqueue, NULL, .calls = &copy, .calls_length = 1).status;
    }

    if (acmock_is_capturing(stream)) return acmock_host_copy(to, from, size, stream, where);
    enum status status = acmock_stream_sync(stream, where);
    if (status != STATUS_OK) return status;
    if (!can_reach_host(to, from, size, where)) return STATUS_INVALID;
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

static enum status copy_staged(void *to, const void *from, size_t size, void *stream, site where) {
    if (!can_reach_host(to, from, size, where)) return STATUS_INVALID;
    size_t words = (size + sizeof(struct staged_word) - 1) / sizeof(struct staged_word);
    struct staged_word *data = calloc(words, sizeof *data);
    if (data == NULL) return STATUS_NO_MEMORY;
    memcpy(data, from, size);
    struct reply reply = ASK(staged_copy, where, .stream = stream_handle(stream), .target = acmock_locate(to), .size = (int64_t)size,
                             .data = data, .data_length = words);
    free(data);
    return reply.status;
}

static enum status copy_async(void *to, const void *from, size_t size, void *stream, site where) {
    bool is_small_upload = size > 0 && size <= MAX_STAGED && from != NULL && is_on_gpu(to) && acmock_location(from) == LOCATION_PAGEABLE;
    if (is_small_upload && !acmock_is_capturing(stream)) return copy_staged(to, from, size, stream, where);
    return acmock_copy(to, from, size, stream, where);
}

/* Reports rows that are wider than their pitch. */
static bool fits_pitch(size_t width, size_t height, size_t pitch, site where) {
    if (height <= 1 || width <= pitch) return true;
    acmock_refuse(where, "rows of %zu bytes do not fit a pitch of %zu", width, pitch);
    return false;
}

/* In a capture, each row has become a node, where CUDA makes one of them all. */
static enum status join_rows(size_t width, size_t height, void *stream, site where) {
    if (width == 0 || height <= 1 || !acmock_is_capturing(stream)) return STATUS_OK;
    return ASK(join_rows, where, .stream = stream_handle(stream), .rows = (int64_t)height).status;
}

static enum status sync_both(int to_gpu, int from_gpu, site where) {
    enum status status = acmock_device_sync(from_gpu, where);
    return status != STATUS_OK ? status : acmock_device_sync(to_gpu, where);
}

static bool is_legacy(const void *stream) { return stream == NULL || (uintptr_t)stream == LEGACY_STREAM; }

enum status acmock_copy_rows(struct copied_rows rows, void *stream, enum synchrony synchrony, site where) {
    if (!fits_pitch(rows.width, rows.height, rows.to_pitch, where)) return STATUS_INVALID;
    if (!fits_pitch(rows.width, rows.height, rows.from_pitch, where)) return STATUS_INVALID;
    size_t size;
    if (rows.to_pitch == rows.width && rows.from_pitch == rows.width && !__builtin_mul_overflow(rows.width, rows.height, &size))
        rows = one_row(rows.to, rows.from, size);

    int to_gpu = acmock_location(rows.to);
    int from_gpu = acmock_location(rows.from);
    bool touches_host = to_gpu < 0 || from_gpu < 0;
    bool is_peer_copy = !touches_host && to_gpu != from_gpu && synchrony == SYNCHRONOUS && is_legacy(stream);
    enum status status = is_peer_copy ? sync_both(to_gpu, from_gpu, where) : STATUS_OK;
    for (size_t row = 0; row < rows.height && status == STATUS_OK; row++) {
        void *to = (void *)((uintptr_t)rows.to + row * rows.to_pitch);
        const void *from = (const void *)((uintptr_t)rows.from + row * rows.from_pitch);
        status = (synchrony == ASYNCHRONOUS ? copy_async : acmock_copy)(to, from, rows.width, stream, where);
    }
    if (status == STATUS_OK) status = join_rows(rows.width, rows.height, stream, where);
    if (status == STATUS_OK && synchrony == SYNCHRONOUS && (touches_host || is_peer_copy)) status = acmock_stream_sync(stream, where);
    return status;
}

enum status acmock_copy_batch(void *const *to, const void *const *from, const size_t *sizes, size_t count, void *stream, site where) {
    if (to == NULL || from == NULL || sizes == NULL || count == 0) return STATUS_INVALID;
    if (is_legacy(stream)) {
        acmock_refuse(where, "a batch of copies on the legacy default stream, which CUDA does not allow");
        return STATUS_INVALID;
    }
    enum status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) status = copy_async(to[i], from[i], sizes[i], stream, where);
    return status;
}

enum status acmock_copy_between(void *to, int to_gpu, const void *from, int from_gpu, size_t size, site where) {
    enum status status = sync_both(to_gpu, from_gpu, where);
    if (status != STATUS_OK) return status;
    return acmock_copy_and_wait(to, from, size, where);
}

enum status acmock_fill(void *to, int value, size_t size, void *stream, site where) {
    struct filled_rows row = {.to = to, .pattern = (unsigned)value, .pattern_size = 1, .count = size, .height = 1};
    return acmock_fill_rows(row, stream, ASYNCHRONOUS, where);
}

enum status acmock_fill_rows(struct filled_rows rows, void *stream, enum synchrony synchrony, site where) {
    size_t width;
    if (__builtin_mul_overflow(rows.count, rows.pattern_size, &width)) width = INT64_MAX;
    if (!fits_pitch(width, rows.height, rows.pitch, where)) return STATUS_INVALID;
    if ((uintptr_t)rows.to % rows.pattern_size != 0 || (rows.height > 1 && rows.pitch % rows.pattern_size != 0)) {
        acmock_refuse(where, "a fill with values of %zu bytes, of memory that is not aligned to that", rows.pattern_size);
        return STATUS_INVALID;
    }
    enum status status = STATUS_OK;
    for (size_t row = 0; row < rows.height && status == STATUS_OK; row++) {
        struct range target = acmock_locate((void *)((uintptr_t)rows.to + row * rows.pitch));
        status = ASK(fill, where, .stream = stream_handle(stream), .target = target, .size = (int64_t)width, .value = rows.pattern & 0xff,
                     .pattern = rows.pattern, .pattern_size = (int64_t)rows.pattern_size)
                     .status;
    }
    if (status == STATUS_OK) status = join_rows(width, rows.height, stream, where);
    if (status == STATUS_OK && synchrony == SYNCHRONOUS && !is_on_gpu(rows.to)) status = acmock_stream_sync(stream, where);
    return status;
}
