/* Stands in front of the drop-in, whose folder is DROPIN, and spoils the function that SHIM_FUNCTION names.
 * SHIM_ACTION is "hang", "crash", or the code to return. SHIM_VERSION replaces NCCL's version. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../abi.h"

static void *real(const char *name) {
    return dlsym(dlopen(name[0] == 'n' ? DROPIN "/libnccl.so.2" : DROPIN "/libcuda.so.1", RTLD_NOW), name);
}

static int spoil(const char *name, intptr_t *result) {
    const char *function = getenv("SHIM_FUNCTION"), *action = getenv("SHIM_ACTION");
    if (function == NULL || action == NULL || strcmp(function, name) != 0) return 0;
    printf("shim WARN spoiling %s\n", name);
    while (strcmp(action, "hang") == 0) pause();
    if (strcmp(action, "crash") == 0) *(volatile int *)(uintptr_t)strlen("") = 1;
    *result = atoi(action);
    return 1;
}

#define ncclGetVersion forwarded_version
#define FORWARD(result, name, parameters, arguments) \
    result name parameters { \
        intptr_t spoilt; \
        return spoil(#name, &spoilt) ? (result)spoilt : ((result(*) parameters)real(#name))arguments; \
    }
#define FORWARD_GPU(name, cuda, parameters, hip, hip_parameters, arguments) FORWARD(CUresult, cuda, parameters, arguments)
NCCL_FUNCTIONS(FORWARD)
GPU_FUNCTIONS(FORWARD_GPU)
CUDA_FUNCTIONS(FORWARD)
#undef ncclGetVersion

ncclResult_t ncclGetVersion(int *version) {
    intptr_t spoilt;
    if (spoil("ncclGetVersion", &spoilt)) return (ncclResult_t)spoilt;
    if (getenv("SHIM_VERSION") == NULL) return forwarded_version(version);
    *version = atoi(getenv("SHIM_VERSION"));
    return 0;
}
