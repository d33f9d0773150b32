#define _GNU_SOURCE
#include "memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "gpus.h"
#include "hub.h"
#include "regions.h"
#include "report.h"
#include "streams.h"

static bool is_host_accessible(int location) { return location < 0; }

/* Reserves addresses that fault when touched: anywhere if start is NULL, and otherwise over what is there. Returns NULL on failure. */
static char *reserve(char *start, size_t size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (start != NULL ? MAP_FIXED : 0);
    char *reserved = mmap(start, size + GUARD_BYTES, PROT_NONE, flags, -1, 0);
    return reserved != MAP_FAILED ? reserved : NULL;
}

/* Maps the hub's bytes: anywhere if start is NULL, and otherwise over what is there. Returns NULL on failure, or if fd is -1. */
static char *map_shared(int fd, char *start, size_t size) {
    if (fd < 0) return NULL;
    char *mapping = mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | (start != NULL ? MAP_FIXED : 0), fd, 0);
    return mapping != MAP_FAILED ? mapping : NULL;
}

/* Gives a new region its addresses, and enters it in the table. On failure it leaves nothing mapped, and returns false
 * with *refusal set to the errno, or to 0 if the hub has passed no descriptor. */
static bool place(struct region *region, const struct reply *reply, int *refusal) {
    *refusal = ENOMEM;
    region->start = reserve(NULL, region->size);
    if (region->start == NULL) return false;
    bool needs_mapping = is_host_accessible(region->location);
    region->mapping = map_shared(reply->fd, needs_mapping ? region->start : NULL, region->size);
    bool is_usable = region->mapping != NULL || !needs_mapping;
    if (is_usable && regions_add(*region)) return true;

    if (!is_usable && reply->fd < 0) *refusal = reply->lost_fd ? EMFILE : 0;
    if (region->mapping != NULL && region->mapping != region->start) munmap(region->mapping, region->size);
    munmap(region->start, region->size + GUARD_BYTES);
    return false;
}

enum status acmock_alloc(int location, size_t size, void **pointer, site where) {
    if (size > INT64_MAX) return STATUS_NO_MEMORY;
    bool on_host = is_host_accessible(location); /* to the hub, managed memory is pinned memory */
    struct reply reply =
        ASK(alloc, where, .location = on_host ? LOCATION_HOST : location, .size = (int64_t)size, .share = on_host || size >= SHARE_FROM);
    if (reply.status == STATUS_NO_HUB && acmock_has_hub()) return STATUS_NO_MEMORY; /* it is the hub that has none */
    if (reply.status != STATUS_OK) return reply.status;

    struct region region = {.size = size, .buffer = reply.result.handle, .location = location, .owner = acmock_current_or_first()};
    int refusal;
    bool placed = place(&region, &reply, &refusal);
    if (reply.fd >= 0) close(reply.fd);
    if (!placed) {
        ASK(report_shortage, where, .code = refusal);
        ASK(free, where, .buffer = region.buffer);
        return STATUS_NO_MEMORY;
    }
    *pointer = region.start;
    return STATUS_OK;
}

enum status acmock_alloc_or_null(int location, size_t size, void **pointer, site where) {
    *pointer = NULL;
    return size == 0 ? STATUS_OK : acmock_alloc(location, size, pointer, where);
}

/* Drops the region's mapping. Its own addresses stay reserved. */
static void retire(struct region region) {
    if (is_host_accessible(region.location)) reserve(region.start, region.size);
    else if (region.mapping != NULL) munmap(region.mapping, region.size);
    regions_retire(region.start);
}

enum status acmock_free(void *pointer, site where) {
    if (pointer == NULL) return STATUS_OK;
    struct region region = regions_find(pointer);
    if (region.buffer == 0) {
        acmock_report(where, "a free of %p, which is not device or pinned memory", pointer);
        return STATUS_INVALID;
    }
    int gpu = acmock_current_or_first();
    acmock_device_sync(gpu, where);
    bool is_on_another_gpu = region.location >= 0 && region.location != gpu;
    if (is_on_another_gpu) acmock_device_sync(region.location, where);

    enum status status = ASK(free, where, .buffer = region.buffer, .offset = (char *)pointer - region.start).status;
    if (status == STATUS_OK && region.owner != NO_OWNER) retire(region);
    return status;
}

enum status acmock_reset(int gpu, site where) {
    enum status status = acmock_device_sync(gpu, where);
    while (status == STATUS_OK) {
        char *start = regions_any_owned_by(gpu);
        if (start == NULL) return ASK(reset_device, where, .gpu = gpu).status;
        status = acmock_free(start, where);
    }
    return status;
}

int acmock_location(const void *pointer) {
    struct region region = regions_find(pointer);
    return region.buffer != 0 ? region.location : LOCATION_PAGEABLE;
}

struct range acmock_locate(const void *pointer) {
    struct region region = regions_find(pointer);
    if (region.buffer == 0) return (struct range){.size = INT64_MAX};
    int64_t offset = (const char *)pointer - region.start;
    int64_t left = (int64_t)region.size - offset;
    return (struct range){.buffer = region.buffer, .offset = offset, .size = left > 0 ? left : 0};
}

enum status acmock_memory_info(int gpu, size_t *available, size_t *total) {
    struct reply free_reply = ASK(read_sensor, NULL, .gpu = gpu, .sensor = SENSOR_MEMORY_FREE);
    struct reply total_reply = ASK(read_sensor, NULL, .gpu = gpu, .sensor = SENSOR_MEMORY_TOTAL);
    if (available != NULL) *available = (size_t)free_reply.result.reading.value;
    if (total != NULL) *total = (size_t)total_reply.result.reading.value;
    return total_reply.status;
}
