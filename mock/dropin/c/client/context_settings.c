#include "context_settings.h"

#include "../include/allcheck/driver_errors.h"
#include "hardware.h"

#define ALL_FLAGS 0xffu
#define WAYS_TO_WAIT 0x07u
#define LAST_CACHE_CONFIG 3
/* The limits from LIMIT_COUNT to this one are of contexts that are shared with graphics. */
#define LAST_GRAPHICS_LIMIT 9
#define MAX_STACK (512 * 1024)
#define MAX_L2_FETCH 128

static const size_t default_limits[LIMIT_COUNT] = {
    [LIMIT_STACK] = 1024, [LIMIT_PRINTF_FIFO] = 1 << 20, [LIMIT_HEAP] = 8 << 20, [LIMIT_PENDING_LAUNCHES] = 2048, [LIMIT_L2_FETCH] = 64,
};

void acmock_reset_settings(struct context_settings *settings) {
    settings->flags = 0;
    settings->cache_config = 0;
    for (int limit = 0; limit < LIMIT_COUNT; limit++) settings->limits[limit] = default_limits[limit];
}

bool acmock_are_context_flags(unsigned flags) { return flags <= ALL_FLAGS && __builtin_popcount(flags & WAYS_TO_WAIT) <= 1; }

/* The depth of syncs is a limit only before compute capability 9.0. */
static CUresult check_limit(int limit) {
    if (limit < 0 || limit > LAST_GRAPHICS_LIMIT) return CUDA_ERROR_INVALID_VALUE;
    if (limit == LIMIT_SYNC_DEPTH || limit >= LIMIT_COUNT) return CUDA_ERROR_UNSUPPORTED_LIMIT;
    return CUDA_SUCCESS;
}

int acmock_get_limit(const struct context_settings *settings, int limit, size_t *value) {
    CUresult result = check_limit(limit);
    if (result == CUDA_SUCCESS) *value = settings->limits[limit];
    return result;
}

int acmock_set_limit(struct context_settings *settings, int limit, size_t value) {
    CUresult result = check_limit(limit);
    if (result != CUDA_SUCCESS) return result;
    if (limit == LIMIT_STACK && value > MAX_STACK) return CUDA_ERROR_INVALID_VALUE;
    if (limit == LIMIT_L2_FETCH && value > MAX_L2_FETCH) return CUDA_ERROR_INVALID_VALUE;
    if (limit == LIMIT_PERSISTING_L2 && value > MAX_PERSISTING_L2_BYTES) value = MAX_PERSISTING_L2_BYTES;
    settings->limits[limit] = value;
    return CUDA_SUCCESS;
}

int acmock_set_cache_config(struct context_settings *settings, int config) {
    if (config < 0 || config > LAST_CACHE_CONFIG) return CUDA_ERROR_INVALID_VALUE;
    settings->cache_config = config;
    return CUDA_SUCCESS;
}
