#include "launches.h"

#include <limits.h>

#include "../include/allcheck/driver_attributes.h"
#include "events.h"
#include "gpus.h"
#include "hardware.h"
#include "hub.h"
#include "ownership.h"
#include "report.h"
#include "streams.h"

enum { LAUNCH_COOPERATIVE = 2, LAUNCH_PROGRAMMATIC_EVENT = 7, LAUNCH_COMPLETION_EVENT = 12 };

static int least(int a, int b) { return a < b ? a : b; }

static int blocks_at_once(int block_size, size_t shared_bytes) {
    if (block_size > limit_of(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)) return 0;
    if (shared_bytes > (size_t)limit_of(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)) return 0;
    int warp = limit_of(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
    int by_threads = limit_of(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / warp / ((block_size + warp - 1) / warp);
    int shared = (int)shared_bytes + limit_of(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
    int by_memory = shared > 0 ? limit_of(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / shared : INT_MAX;
    return least(least(by_threads, by_memory), limit_of(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR));
}

enum status acmock_kernel_occupancy(int *blocks, int block_size, size_t shared_bytes, const char *feature, site where) {
    enum status status = acmock_need_kernels(feature, where);
    if (status != STATUS_OK) return status;
    if (blocks == NULL || block_size <= 0) return STATUS_INVALID;
    *blocks = blocks_at_once(block_size, shared_bytes);
    return STATUS_OK;
}

enum status acmock_kernel_spare_shared(size_t *bytes, const void *kernel, int blocks, int block_size, const char *feature, site where) {
    int allowed;
    enum status status = acmock_kernel_attribute(kernel, KERNEL_MAX_DYNAMIC_SHARED, &allowed, feature, where);
    if (status != STATUS_OK) return status;
    if (bytes == NULL || blocks <= 0 || block_size <= 0 || blocks > blocks_at_once(block_size, 0)) return STATUS_INVALID;
    int share = limit_of(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / blocks;
    *bytes = (size_t)least(share - limit_of(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK), allowed);
    return STATUS_OK;
}

enum status acmock_kernel_best_block(int *grid, int *block, size_t (*shared_for)(int), size_t shared_bytes, int limit,
                                     const char *feature, site where) {
    enum status status = acmock_need_kernels(feature, where);
    if (status != STATUS_OK) return status;
    if (grid == NULL || block == NULL || limit < 0) return STATUS_INVALID;
    int largest = limit_of(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    int warp = limit_of(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
    *grid = *block = 0;
    for (int size = limit > 0 ? least(limit, largest) : largest; size > 0; size = (size - 1) / warp * warp) {
        int blocks = MULTIPROCESSORS * blocks_at_once(size, shared_for != NULL ? shared_for(size) : shared_bytes);
        if (blocks * size <= *grid * *block) continue;
        *grid = blocks;
        *block = size;
    }
    return STATUS_OK;
}

/* The limits are those of the attribute for x, and of the two after it. */
static bool fits(struct extent extent, int attribute) {
    if (extent.x == 0 || extent.y == 0 || extent.z == 0) return false;
    return extent.x <= (unsigned)limit_of(attribute) && extent.y <= (unsigned)limit_of(attribute + 1) &&
           extent.z <= (unsigned)limit_of(attribute + 2);
}

static uint64_t volume(struct extent extent) { return (uint64_t)extent.x * extent.y * extent.z; }

static enum status check_launch(struct launch launch, int allowed_shared, site where) {
    struct extent grid = launch.grid;
    struct extent block = launch.block;
    bool block_fits = fits(block, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X) &&
                      volume(block) <= (uint64_t)limit_of(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    if (!block_fits || !fits(grid, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)) {
        acmock_refuse(where, "no kernel can be launched with %u x %u x %u blocks of %u x %u x %u threads",
                      grid.x, grid.y, grid.z, block.x, block.y, block.z);
        return STATUS_BAD_LAUNCH;
    }
    if (launch.shared_bytes > (size_t)allowed_shared) {
        acmock_refuse(where, "a kernel is launched with %zu bytes of shared memory, and its attribute allows %d",
                      launch.shared_bytes, allowed_shared);
        return STATUS_INVALID;
    }
    int at_once = MULTIPROCESSORS * blocks_at_once((int)volume(block), launch.shared_bytes);
    if (launch.is_cooperative && volume(grid) > (uint64_t)at_once) {
        acmock_refuse(where, "a cooperative launch has %llu blocks, of which at most %d can run at once", (unsigned long long)volume(grid), at_once);
        return STATUS_LAUNCH_TOO_LARGE;
    }
    return STATUS_OK;
}

static enum status check_stream_gpu(struct launch launch, site where) {
    if (!launch.is_by_runtime) return STATUS_OK;
    const struct context *owner = recorded_owner(launch.stream, acmock_stream_destroy);
    int gpu = acmock_current_or_first();
    if (owner == NULL || owner->gpu == gpu || kernel_has_handle(launch.kernel)) return STATUS_OK;
    acmock_refuse(where, "a kernel is launched on a stream of device %d, while device %d is current",
                  acmock_ordinal_of(owner->gpu), acmock_ordinal_of(gpu));
    return STATUS_BAD_HANDLE;
}

enum status acmock_kernel_launch(struct launch launch, const char *feature, site where) {
    int allowed_shared;
    enum status status = acmock_kernel_attribute(launch.kernel, KERNEL_MAX_DYNAMIC_SHARED, &allowed_shared, feature, where);
    if (status != STATUS_OK) return status;
    if (launch.attributes == NULL && launch.attribute_count > 0) return STATUS_INVALID;
    for (unsigned i = 0; i < launch.attribute_count; i++)
        if (launch.attributes[i].id == LAUNCH_COOPERATIVE) launch.is_cooperative = launch.attributes[i].value.number != 0;
    status = check_launch(launch, allowed_shared, where);
    if (status == STATUS_OK) status = check_stream_gpu(launch, where);
    if (status != STATUS_OK) return status;
    enum own_kernel own = kernel_as_own(launch.kernel);
    if (own != NOT_OWN_KERNEL) return run_own_kernel(own, launch.grid.x, launch.stream, launch.arguments, where);
    status = handle_status(ASK(launch_kernel, where, .stream = stream_handle(launch.stream)).status);
    for (unsigned i = 0; i < launch.attribute_count && status == STATUS_OK; i++) {
        const struct launch_attribute *attribute = &launch.attributes[i];
        bool has_event = attribute->id == LAUNCH_PROGRAMMATIC_EVENT || attribute->id == LAUNCH_COMPLETION_EVENT;
        if (has_event) status = acmock_event_record(attribute->value.event, launch.stream, 0, where);
    }
    return status;
}
