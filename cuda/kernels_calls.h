/* Calls the functions of kernels_abi.h, as calls.h does those of abi.h. Each device has a table of its own. */
#ifndef ALLCHECK_KERNELS_CALLS_H
#define ALLCHECK_KERNELS_CALLS_H

#include <dlfcn.h>

#include "calls.h"
#include "kernels_abi.h"

enum { KERNEL_CONSTANTS(ENUMERATE) };

#define KERNEL_POINTER(result, name, parameters, arguments) result(*name) parameters;
struct ac_kernel_calls {
    KERNEL_FUNCTIONS(KERNEL_POINTER)
};

/* Fills the table from the driver's library. Returns the name of a function which that lacks, or NULL. */
static inline const char *ac_find_kernel_calls(struct ac_kernel_calls *calls, void *driver) {
    const char *missing = NULL;
#define KERNEL_LOOK_UP(result, name, parameters, arguments) \
    calls->name = (result(*) parameters)dlsym(driver, #name); \
    if (calls->name == NULL && missing == NULL) missing = #name;
    KERNEL_FUNCTIONS(KERNEL_LOOK_UP)
    return missing;
}

/* Has the driver compile PTX for the current GPU. If that fails, the log may say why. */
static inline CUresult ac_load_module(struct ac_kernel_calls calls, CUmodule *module, const char *ptx, char *log, size_t log_size) {
    CUjit_option options[] = {AC_JIT_ERROR_LOG, AC_JIT_ERROR_LOG_SIZE};
    void *values[] = {log, (void *)log_size};
    return calls.cuModuleLoadDataEx(module, ptx, 2, options, values);
}

static inline CUresult ac_find_kernel(struct ac_kernel_calls calls, CUfunction *kernel, CUmodule module, const char *name) {
    return calls.cuModuleGetFunction(kernel, module, name);
}

static inline CUresult ac_unload_module(struct ac_kernel_calls calls, CUmodule module) { return calls.cuModuleUnload(module); }

/* Enqueues a copy from pageable memory. Where the GPU can reach that, it may be read until the stream is idle. */
static inline CUresult ac_upload(uintptr_t to, const void *from, size_t size, CUstream stream) { return ac_copy(to, (uintptr_t)from, size, stream); }

/* Enqueues a kernel whose arguments are two device addresses. */
static inline CUresult ac_launch_kernel(struct ac_kernel_calls calls, CUfunction kernel, unsigned blocks, unsigned threads, CUstream stream,
                                        uintptr_t job, uintptr_t buffer) {
    CUdeviceptr addresses[] = {job, buffer};
    void *arguments[] = {&addresses[0], &addresses[1]};
    return calls.cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, NULL);
}

#endif
