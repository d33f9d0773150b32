#include "memory.h"

#include "gpus.h"
#include "hub.h"
#include "lent_memory.h"
#include "ownership.h"
#include "placement.h"
#include "report.h"
#include "streams.h"

/* The pitch of an H100's rows. */
#define PITCH_ALIGNMENT 512

static enum status release_with_context(void *pointer, site where);

void own_memory(void *pointer) { acmock_own(pointer, release_with_context); }

void *acmock_context_of_memory(void *start, int gpu) { return acmock_owner(start, release_with_context, gpu); }

static enum status allocate(struct region region, void **pointer, site where) {
    if (region.size > INT64_MAX) return STATUS_NO_MEMORY;
    bool on_host = is_host_accessible(region.location); /* to the hub, managed memory is pinned memory */
    struct reply reply = ASK(alloc, where, .location = on_host ? LOCATION_HOST : region.location, .size = (int64_t)region.size,
                             .share = on_host || region.size >= SHARE_FROM, .kind = region.kind);
    enum status status = place_buffer(region, reply, 0, pointer, where);
    if (status == STATUS_OK && region.kind == MEMORY_ALLOCATED) own_memory(*pointer);
    return status;
}

enum status acmock_alloc(int location, size_t size, void **pointer, site where) {
    return allocate((struct region){.location = location, .size = size}, pointer, where);
}

enum status acmock_alloc_static(int gpu, size_t size, void **pointer, site where) {
    return allocate((struct region){.location = gpu, .size = size, .kind = MEMORY_STATIC}, pointer, where);
}

enum status acmock_alloc_for_nccl(int gpu, size_t size, void **pointer, site where) {
    return allocate((struct region){.location = gpu, .size = size, .kind = MEMORY_OF_NCCL}, pointer, where);
}

enum status acmock_alloc_pinned(size_t size, unsigned flags, void **pointer, site where) {
    if (flags > ALL_HOST_ALLOC_FLAGS) return STATUS_INVALID;
    *pointer = NULL;
    if (size == 0) return STATUS_OK;
    return allocate((struct region){.location = LOCATION_HOST, .size = size, .host_flags = flags}, pointer, where);
}

enum status acmock_alloc_rows(size_t width, size_t height, void **pointer, size_t *pitch, site where) {
    size_t size;
    if (width > INT64_MAX) return STATUS_NO_MEMORY;
    *pitch = (width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
    if (__builtin_mul_overflow(*pitch, height, &size)) return STATUS_NO_MEMORY;
    return acmock_alloc_or_null(acmock_current_or_first(), size, pointer, where);
}

enum status acmock_alloc_or_null(int location, size_t size, void **pointer, site where) {
    *pointer = NULL;
    return size == 0 ? STATUS_OK : acmock_alloc(location, size, pointer, where);
}

/* CUDA waits before it frees what belongs to a context. It does not for a pool's memory (see cuMemFree in cuda.h), or for addresses. */
static void wait_for_users(const struct region *region, site where) {
    if (region->pool != 0 || region->kind == MEMORY_RESERVED) return;
    int gpu = acmock_current_or_first();
    acmock_device_sync(gpu, where);
    bool is_on_another_gpu = region->location >= 0 && region->location != gpu;
    if (is_on_another_gpu) acmock_device_sync(region->location, where);
}

/* Returns the pointer's region. If there is none, it reports that, and the region's buffer is 0. */
static struct region find_to_release(void *pointer, site where) {
    struct region region = regions_find(pointer);
    if (region.buffer == 0) acmock_refuse(where, "a free of %p, which is not device or pinned memory", pointer);
    return region;
}

/* Takes the reply to a free. The addresses stay while the buffer is open again, or until the hub says that it has ended. */
static bool is_released(const struct region *region, const struct reply *reply) {
    return reply->status == STATUS_OK && reply->result.number == 0 && region->owner != NO_OWNER;
}

static enum status release(void *pointer, enum memory_kind kind, bool is_reset, site where) {
    struct region region = find_to_release(pointer, where);
    if (region.buffer == 0) return STATUS_INVALID;
    wait_for_users(&region, where);
    struct reply reply = ASK(free, where, .buffer = region.buffer, .offset = (char *)pointer - region.start, .kind = kind, .is_reset = is_reset);
    if (!is_released(&region, &reply)) return reply.status;
    acmock_disown(pointer, release_with_context);
    retire_buffer(region);
    return STATUS_OK;
}

static enum status release_with_context(void *pointer, site where) { return release(pointer, regions_find(pointer).kind, true, where); }

enum status acmock_release(void *pointer, enum memory_kind kind, site where) { return release(pointer, kind, false, where); }

enum status acmock_free(void *pointer, site where) { return pointer == NULL ? STATUS_OK : acmock_release(pointer, MEMORY_ALLOCATED, where); }

enum status acmock_free_device(void *pointer, site where) {
    struct region region = regions_find(pointer);
    bool is_pinned = region.buffer != 0 && region.location == LOCATION_HOST && region.kind == MEMORY_ALLOCATED && region.pool == 0;
    if (!is_pinned) return acmock_free(pointer, where);
    acmock_refuse(where, "cudaFree of pinned memory, which needs cudaFreeHost");
    return STATUS_INVALID;
}

enum status acmock_free_pinned(void *pointer, site where) {
    int location = acmock_location(pointer);
    if (location == LOCATION_HOST || location == LOCATION_PAGEABLE) return acmock_free(pointer, where);
    acmock_refuse(where, "cudaFreeHost of memory that needs cudaFree");
    return STATUS_INVALID;
}

void retire_ended_buffers(void) {
    for (;;) {
        int64_t buffer = ASK(next_ended_buffer, NULL).result.handle;
        if (buffer == 0) return;
        struct region region = regions_find(regions_start_of(buffer));
        if (region.buffer == buffer && region.owner != NO_OWNER) retire_buffer(region);
    }
}

enum status acmock_free_async(void *pointer, void *stream, site where) {
    if (pointer == NULL) return STATUS_OK;
    struct region region = find_to_release(pointer, where);
    if (region.buffer == 0) return STATUS_INVALID;
    int64_t offset = (char *)pointer - region.start;
    struct reply reply = ASK(free_async, where, .stream = stream_handle(stream), .buffer = region.buffer, .offset = offset);
    if (reply.status == STATUS_OK && is_host_accessible(region.location)) retire_ended_buffers();
    if (!is_released(&region, &reply)) return reply.status;
    acmock_disown(pointer, release_with_context);
    /* Until the stream gets to the free, a host function may still touch host memory. */
    if (is_host_accessible(region.location)) regions_retire(region.start);
    else retire_buffer(region);
    return STATUS_OK;
}

enum status acmock_reset(int gpu, site where) {
    enum status status = acmock_device_sync(gpu, where);
    while (status == STATUS_OK) {
        char *start = regions_any_owned_by(gpu);
        if (start == NULL) return ASK(reset_device, where, .gpu = gpu).status;
        status = release_with_context(start, where);
    }
    return status;
}

int acmock_location(const void *pointer) {
    struct region region = regions_find(pointer);
    return region.buffer != 0 ? region.location : LOCATION_PAGEABLE;
}

struct range acmock_locate(const void *pointer) {
    borrow_memory(pointer);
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
