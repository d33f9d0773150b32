/* The launches of kernels, which the mock never runs: see client/kernels.h. */
#include "../client/launches.h"
#include "checked.h"

SAME_SIZE(struct launch_attribute, cudaLaunchAttribute);

/* An argument of one launch may itself launch a kernel. */
#define MAX_NESTING 16

/* What <<<...>>> has said, until the kernel's stub takes it. */
struct configuration {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
    site where;
};

static __thread struct configuration configurations[MAX_NESTING];
static __thread int nesting;
/* The site of the configuration that a stub has just taken, or NULL. */
static __thread site configured_at;

/* This is what <<<...>>> calls first, and its failure skips the launch. */
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
    site where = CALLER;
    cudaError_t error = CHECKED(nesting < MAX_NESTING, acmock_need_kernels("a kernel launch", where));
    if (error == cudaSuccess) configurations[nesting++] = (struct configuration){grid, block, shared_bytes, stream, where};
    return error;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream) {
    if (nesting == 0) return runtime_error(cudaErrorMissingConfiguration);
    struct configuration taken = configurations[--nesting];
    *grid = taken.grid;
    *block = taken.block;
    *shared_bytes = taken.shared_bytes;
    *stream = taken.stream;
    configured_at = taken.where;
    return cudaSuccess;
}

static struct launch launch_of(const void *kernel, dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
    return (struct launch){
        .kernel = kernel, .grid = {grid.x, grid.y, grid.z}, .block = {block.x, block.y, block.z}, .shared_bytes = shared_bytes, .stream = stream,
        .is_by_runtime = true,
    };
}

/* A stub's launch is named by the line of its <<<...>>>. */
static cudaError_t launch_plain(struct launch launch, const void *return_address) {
    site where = configured_at != NULL ? configured_at : acmock_deep_site(return_address);
    configured_at = NULL;
    return CHECKED(true, acmock_kernel_launch(launch, "cudaLaunchKernel", where));
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments UNUSED, size_t shared_bytes, cudaStream_t stream) {
    return launch_plain(launch_of(kernel, grid, block, shared_bytes, stream), __builtin_return_address(0));
}

cudaError_t cudaLaunchKernel_ptsz(const void *kernel, dim3 grid, dim3 block, void **arguments UNUSED, size_t shared_bytes, cudaStream_t stream) {
    return launch_plain(launch_of(kernel, grid, block, shared_bytes, per_thread(stream)), __builtin_return_address(0));
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments UNUSED, size_t shared_bytes, cudaStream_t stream) {
    return launch_plain(launch_of(kernel, grid, block, shared_bytes, stream), __builtin_return_address(0));
}

cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments UNUSED, size_t shared_bytes, cudaStream_t stream) {
    return launch_plain(launch_of(kernel, grid, block, shared_bytes, per_thread(stream)), __builtin_return_address(0));
}

static cudaError_t launch_cooperative(struct launch launch, site where) {
    launch.is_cooperative = true;
    return CHECKED(true, acmock_kernel_launch(launch, "cudaLaunchCooperativeKernel", where));
}

cudaError_t cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments UNUSED, size_t shared_bytes,
                                        cudaStream_t stream) {
    return launch_cooperative(launch_of(kernel, grid, block, shared_bytes, stream), DEEP_CALLER);
}

cudaError_t cudaLaunchCooperativeKernel_ptsz(const void *kernel, dim3 grid, dim3 block, void **arguments UNUSED, size_t shared_bytes,
                                             cudaStream_t stream) {
    return launch_cooperative(launch_of(kernel, grid, block, shared_bytes, per_thread(stream)), DEEP_CALLER);
}

static enum status launch_with(const cudaLaunchConfig_t *config, const void *kernel, cudaStream_t stream, site where) {
    struct launch launch = launch_of(kernel, config->gridDim, config->blockDim, config->dynamicSmemBytes, stream);
    launch.attributes = (const void *)config->attrs;
    launch.attribute_count = config->numAttrs;
    return acmock_kernel_launch(launch, "cudaLaunchKernelExC", where);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *kernel, void **arguments UNUSED) {
    return CHECKED(config != NULL, launch_with(config, kernel, config->stream, DEEP_CALLER));
}

cudaError_t cudaLaunchKernelExC_ptsz(const cudaLaunchConfig_t *config, const void *kernel, void **arguments UNUSED) {
    return CHECKED(config != NULL, launch_with(config, kernel, per_thread(config->stream), DEEP_CALLER));
}
