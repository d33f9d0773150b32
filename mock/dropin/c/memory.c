/* Device pointers. The bytes are in the hub; a pointer is a range of addresses that faults if the host touches it. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mock.h"

/* A freed range stays reserved for a while, so that a late use is named as one. */
#define QUARANTINE 1024
/* This much past its end still counts as the buffer, for an overrun's sake. */
#define GUARD 4096
/* From this size up, copying through a mapping beats sending the bytes. */
#define SHARE_FROM (64 << 10)

struct region {
    char *start;
    size_t size;
    int64_t buffer;
    int location;
    /* The GPU that was current when it was made, or -1 if it is no longer ours to free. */
    int owner;
    /* Where the hub's bytes are mapped, or NULL. For device memory it is an address that the program never learns. */
    char *view;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Sorted by start. */
static struct region *regions;
static size_t region_count, region_room;
static char *quarantine[QUARANTINE];
static size_t freed_count;

static void hold(void) { pthread_mutex_lock(&lock); }
static void let_go(void) { pthread_mutex_unlock(&lock); }

/* What a child inherits is its parent's to free. */
static void in_child(void) {
    for (size_t i = 0; i < region_count; i++) regions[i].owner = -1;
    let_go();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(hold, let_go, in_child); }

/* The number of regions that start at or before the pointer. */
static size_t count_up_to(const void *pointer) {
    size_t low = 0, high = region_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)regions[middle].start <= (uintptr_t)pointer) low = middle + 1;
        else high = middle;
    }
    return low;
}

/* For a pointer that is not ours, the buffer is 0. */
static struct region region_of(const void *pointer) {
    struct region found = {0};
    hold();
    size_t count = count_up_to(pointer);
    if (count > 0 && (uintptr_t)pointer - (uintptr_t)regions[count - 1].start < regions[count - 1].size + GUARD) found = regions[count - 1];
    let_go();
    return found;
}

static bool remember(struct region region) {
    hold();
    if (region_count == region_room) {
        struct region *larger = realloc(regions, (2 * region_room + 64) * sizeof *regions);
        if (larger != NULL) regions = larger, region_room = 2 * region_room + 64;
    }
    bool fits = region_count < region_room;
    if (fits) {
        size_t index = count_up_to(region.start);
        memmove(&regions[index + 1], &regions[index], (region_count++ - index) * sizeof *regions);
        regions[index] = region;
    }
    let_go();
    return fits;
}

static void *reserve(void *at, size_t size) {
    return mmap(at, size + GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
}

static char *map(int fd, void *at, size_t size) {
    char *view = fd < 0 ? MAP_FAILED : mmap(at, size, PROT_READ | PROT_WRITE, MAP_SHARED | (at ? MAP_FIXED : 0), fd, 0);
    return view == MAP_FAILED ? NULL : view;
}

enum status acmock_alloc(int location, size_t size, void **pointer, site where) {
    if (size > INT64_MAX) return STATUS_NO_MEMORY;
    bool pinned = location < 0; /* to the hub, managed memory is the same */
    struct reply reply = ASK(OP_ALLOC, where, pinned ? LOCATION_HOST : location, (int64_t)size, pinned || size >= SHARE_FROM);
    if (reply.status != STATUS_OK) return reply.status;
    char *start = reserve(NULL, size), *view = start == MAP_FAILED ? NULL : map(reply.fd, pinned ? start : NULL, size);
    if (reply.fd >= 0) close(reply.fd);
    struct region region = {start, size, reply.values[0], location, acmock_current_or_first(), view};
    if (start != MAP_FAILED && (view != NULL || !pinned) && remember(region)) {
        *pointer = start;
        return STATUS_OK;
    }
    if (view != NULL && !pinned) munmap(view, size);
    if (start != MAP_FAILED) munmap(start, size + GUARD);
    ASK(OP_FREE, where, reply.values[0]);
    return STATUS_NO_MEMORY;
}

static void retire(struct region region) {
    if (region.location < 0) reserve(region.start, region.size);
    else if (region.view != NULL) munmap(region.view, region.size);
    hold();
    struct region *entry = &regions[count_up_to(region.start) - 1];
    entry->view = NULL, entry->owner = -1;
    char **oldest = &quarantine[freed_count++ % QUARANTINE];
    if (*oldest != NULL) {
        size_t index = count_up_to(*oldest) - 1;
        munmap(*oldest, regions[index].size + GUARD);
        memmove(&regions[index], &regions[index + 1], (--region_count - index) * sizeof *regions);
    }
    *oldest = region.start;
    let_go();
}

/* A free waits for the GPU, as CUDA's does. */
enum status acmock_free(void *pointer, site where) {
    if (pointer == NULL) return STATUS_OK;
    struct region region = region_of(pointer);
    if (region.buffer == 0) {
        acmock_report(where, "a free of %p, which is not device or pinned memory", pointer);
        return STATUS_INVALID;
    }
    int gpu = acmock_current_or_first();
    ASK(OP_SYNC_DEVICE, where, gpu, acmock_blocking());
    if (region.location != gpu && region.location >= 0) ASK(OP_SYNC_DEVICE, where, region.location, acmock_blocking());
    enum status status = ASK(OP_FREE, where, region.buffer, (char *)pointer - region.start).status;
    if (status == STATUS_OK && region.owner >= 0) retire(region);
    return status;
}

static char *first_owned_by(int gpu) {
    char *start = NULL;
    hold();
    for (size_t i = 0; i < region_count && start == NULL; i++)
        if (regions[i].owner == gpu) start = regions[i].start;
    let_go();
    return start;
}

enum status acmock_reset(int gpu, site where) {
    enum status status = ASK(OP_SYNC_DEVICE, where, gpu, acmock_blocking()).status;
    for (char *start; status == STATUS_OK && (start = first_owned_by(gpu)) != NULL;) status = acmock_free(start, where);
    return status == STATUS_OK ? ASK(OP_RESET, where, gpu).status : status;
}

int acmock_location(const void *pointer) {
    struct region region = region_of(pointer);
    return region.buffer == 0 ? LOCATION_PAGEABLE : region.location;
}

struct range acmock_locate(const void *pointer) {
    struct region region = region_of(pointer);
    if (region.buffer == 0) return (struct range){.size = INT64_MAX};
    int64_t offset = (const char *)pointer - region.start, left = (int64_t)region.size - offset;
    return (struct range){region.buffer, offset, left > 0 ? left : 0};
}

static enum status enqueue(struct call call) { return acmock_send(&(struct request){.op = OP_ENQUEUE, .calls = &call, .call_count = 1}).status; }

/* Copies between our memory and pageable memory. With a view, the hub only gives leave. */
static enum status transfer(enum op op, const char *ours, void *pageable, size_t size, site where) {
    struct region region = region_of(ours);
    int64_t offset = ours - region.start;
    bool direct = region.view != NULL;
    enum status status = acmock_send(&(struct request){.op = op, .args = {region.buffer, offset, (int64_t)size, direct}, .site = where,
                                                       .data = direct ? NULL : pageable}).status;
    if (status == STATUS_OK && direct) memcpy(op == OP_WRITE ? region.view + offset : pageable, op == OP_WRITE ? pageable : region.view + offset, size);
    return status;
}

enum status acmock_copy(void *to, const void *from, size_t size, void *stream, site where) {
    struct range target = acmock_locate(to), source = acmock_locate(from);
    if (size == 0) return STATUS_OK;
    if (to == NULL || from == NULL || size > INT64_MAX) {
        acmock_report(where, "a copy of %zu bytes from %p to %p", size, from, to);
        return STATUS_INVALID;
    }
    if (target.buffer != 0 && source.buffer != 0)
        return enqueue((struct call){.kind = KIND_COPY, .stream = acmock_stream(stream, acmock_current_or_first()), .send = source, .recv = target,
                                     .count = (int64_t)size, .site = where});
    /* With pageable memory on one side, CUDA too waits for the stream first. */
    enum status status = acmock_stream_sync(stream, acmock_blocking(), where);
    if (status != STATUS_OK) return status;
    if (target.buffer == 0 && source.buffer == 0) {
        memmove(to, from, size);
        return STATUS_OK;
    }
    return target.buffer != 0 ? transfer(OP_WRITE, to, (void *)(uintptr_t)from, size, where) : transfer(OP_READ, from, to, size, where);
}

enum status acmock_fill(void *to, int byte, size_t size, void *stream, site where) {
    return enqueue((struct call){.kind = KIND_FILL, .stream = acmock_stream(stream, acmock_current_or_first()), .recv = acmock_locate(to),
                                 .count = (int64_t)size, .root = byte & 0xff, .site = where});
}
