/* What is known of kernels: see client/kernels.h. A cudaKernel_t, like a cudaFunction_t, is the address of the kernel's stub. */
#include "../client/launches.h"
#include "../client/modules.h"
#include "checked.h"

void __cudaRegisterFunction(void **code UNUSED, const char *stub, char *function UNUSED, const char *name) { acmock_kernel_set_name(stub, name); }

static enum status give_handle(void *handle, const void *stub) {
    memcpy(handle, &stub, sizeof stub);
    return stub != NULL ? STATUS_OK : STATUS_BAD_KERNEL;
}

cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub) { return CHECKED(kernel != NULL, give_handle(kernel, stub)); }

cudaError_t cudaGetKernel(cudaKernel_t *kernel, const void *stub) {
    cudaError_t error = CHECKED(kernel != NULL, give_handle(kernel, stub));
    if (error == cudaSuccess) acmock_kernel_note_handle(stub);
    return error;
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *stub) { return CHECKED(function != NULL, give_handle(function, stub)); }

static enum status get_attributes(struct cudaFuncAttributes *attributes, const void *kernel, site where) {
    *attributes = (struct cudaFuncAttributes){0};
    int *const fields[] = {
        [KERNEL_MAX_THREADS] = &attributes->maxThreadsPerBlock,
        [KERNEL_REGISTERS] = &attributes->numRegs,
        [KERNEL_PTX_VERSION] = &attributes->ptxVersion,
        [KERNEL_BINARY_VERSION] = &attributes->binaryVersion,
        [KERNEL_MAX_DYNAMIC_SHARED] = &attributes->maxDynamicSharedSizeBytes,
        &attributes->preferredShmemCarveout,
        &attributes->clusterDimMustBeSet,
        &attributes->requiredClusterWidth,
        &attributes->requiredClusterHeight,
        &attributes->requiredClusterDepth,
        &attributes->nonPortableClusterSizeAllowed,
        &attributes->clusterSchedulingPolicyPreference,
    };
    enum status status = STATUS_OK;
    for (int i = 0; i < KERNEL_ATTRIBUTES && status == STATUS_OK; i++)
        if (fields[i] != NULL) status = acmock_kernel_attribute(kernel, i, fields[i], "cudaFuncGetAttributes", where);
    return status;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *kernel) {
    return CHECKED(attributes != NULL, get_attributes(attributes, kernel, DEEP_CALLER));
}

cudaError_t cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute attribute, int value) {
    return CHECKED(true, acmock_kernel_set_attribute(kernel, (int)attribute, value, __func__, DEEP_CALLER));
}

/* The cache's size is a preference, which a GPU may ignore. */
cudaError_t cudaFuncSetCacheConfig(const void *kernel, enum cudaFuncCache cache) {
    return CHECKED(kernel != NULL && cache <= cudaFuncCachePreferEqual, acmock_need_kernels(__func__, DEEP_CALLER));
}

cudaError_t cudaFuncGetName(const char **name, const void *kernel) {
    return CHECKED(name != NULL, acmock_kernel_name(kernel, name, __func__, DEEP_CALLER));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel, int block_size, size_t shared_bytes) {
    return CHECKED(kernel != NULL, acmock_kernel_occupancy(blocks, block_size, shared_bytes, __func__, DEEP_CALLER));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *kernel, int block_size, size_t shared_bytes,
                                                                   unsigned flags) {
    return CHECKED(kernel != NULL && flags <= 1, acmock_kernel_occupancy(blocks, block_size, shared_bytes, __func__, DEEP_CALLER));
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, const void *kernel, int blocks, int block_size) {
    return CHECKED(kernel != NULL, acmock_kernel_spare_shared(bytes, kernel, blocks, block_size, __func__, DEEP_CALLER));
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *code, enum cudaJitOption *jit UNUSED, void **jit_values UNUSED,
                                unsigned jit_count UNUSED, enum cudaLibraryOption *options UNUSED, void **values UNUSED,
                                unsigned count UNUSED) {
    return CHECKED(true, acmock_module_load((void **)library, code, __func__, CALLER));
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t *library, const char *path, enum cudaJitOption *jit UNUSED, void **jit_values UNUSED,
                                    unsigned jit_count UNUSED, enum cudaLibraryOption *options UNUSED, void **values UNUSED,
                                    unsigned count UNUSED) {
    return CHECKED(true, acmock_module_load_file((void **)library, path, __func__, CALLER));
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *kernel, cudaLibrary_t library, const char *name) {
    return CHECKED(true, acmock_module_kernel((void **)kernel, library, name, CALLER));
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) { return CHECKED(true, acmock_module_unload(library, CALLER)); }
