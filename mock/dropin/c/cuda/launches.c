/* The launches of kernels, of which the mock runs only allcheck's own: see client/kernels.h. */
#include "../client/launches.h"
#include "checked.h"

SAME_SIZE(struct launch_attribute, CUlaunchAttribute);

/* The driver has no results of its own for a wrong configuration or kernel. */
static enum status in_driver_terms(enum status status) {
    if (status == STATUS_BAD_KERNEL) return STATUS_BAD_HANDLE;
    return status == STATUS_BAD_LAUNCH ? STATUS_INVALID : status;
}

static CUresult launch(CUlaunchConfig config, CUfunction kernel, void **arguments, bool is_cooperative, const char *function, site where) {
    struct launch launch = {
        .kernel = kernel,
        .grid = {config.gridDimX, config.gridDimY, config.gridDimZ},
        .block = {config.blockDimX, config.blockDimY, config.blockDimZ},
        .shared_bytes = config.sharedMemBytes,
        .stream = config.hStream,
        .is_cooperative = is_cooperative,
        .attributes = (const void *)config.attrs,
        .attribute_count = config.numAttrs,
        .arguments = arguments,
    };
    return ON_STREAM(config.hStream, true, in_driver_terms(acmock_kernel_launch(launch, function, where)));
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                        unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments, void **extra UNUSED) {
    CUlaunchConfig config = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, NULL, 0};
    return launch(config, kernel, arguments, false, "cuLaunchKernel", CALLER);
}

CUresult cuLaunchKernel_ptsz(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                             unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments, void **extra UNUSED) {
    CUlaunchConfig config = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, own_if_null(stream), NULL, 0};
    return launch(config, kernel, arguments, false, "cuLaunchKernel", CALLER);
}

CUresult cuLaunchCooperativeKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments) {
    CUlaunchConfig config = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, NULL, 0};
    return launch(config, kernel, arguments, true, "cuLaunchCooperativeKernel", CALLER);
}

CUresult cuLaunchCooperativeKernel_ptsz(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments) {
    CUlaunchConfig config = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, own_if_null(stream), NULL, 0};
    return launch(config, kernel, arguments, true, "cuLaunchCooperativeKernel", CALLER);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction kernel, void **arguments, void **extra UNUSED) {
    if (config == NULL) return CUDA_ERROR_INVALID_VALUE;
    return launch(*config, kernel, arguments, false, "cuLaunchKernelEx", CALLER);
}

CUresult cuLaunchKernelEx_ptsz(const CUlaunchConfig *config, CUfunction kernel, void **arguments, void **extra UNUSED) {
    if (config == NULL) return CUDA_ERROR_INVALID_VALUE;
    CUlaunchConfig on_own_stream = *config;
    on_own_stream.hStream = own_if_null(config->hStream);
    return launch(on_own_stream, kernel, arguments, false, "cuLaunchKernelEx", CALLER);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction kernel, int block_size, size_t shared_bytes) {
    return CHECKED(kernel != NULL, acmock_kernel_occupancy(blocks, block_size, shared_bytes, __func__, CALLER));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction kernel, int block_size, size_t shared_bytes, unsigned flags) {
    return CHECKED(kernel != NULL && flags <= 1, acmock_kernel_occupancy(blocks, block_size, shared_bytes, __func__, CALLER));
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, CUfunction kernel, int blocks, int block_size) {
    return CHECKED(kernel != NULL, acmock_kernel_spare_shared(bytes, kernel, blocks, block_size, __func__, CALLER));
}

CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction kernel, CUoccupancyB2DSize shared_for, size_t shared_bytes, int limit) {
    return CHECKED(kernel != NULL, acmock_kernel_best_block(grid, block, shared_for, shared_bytes, limit, __func__, CALLER));
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *block, CUfunction kernel, CUoccupancyB2DSize shared_for,
                                                   size_t shared_bytes, int limit, unsigned flags) {
    return CHECKED(kernel != NULL && flags <= 1, acmock_kernel_best_block(grid, block, shared_for, shared_bytes, limit, __func__, CALLER));
}
