/* libamdhip64.so: HIP, as far as collectives need it. Unlike CUDA's driver, it needs no init and has no contexts.
 * This header has HIP's own declarations, the client's, and the checks with which every function begins. */
#ifndef ALLCHECK_HIP_API_H
#define ALLCHECK_HIP_API_H

#include "../client/client.h"
#include "../vendor.h"

#ifdef VENDOR_HEADERS
#include <hip/hip_runtime_api.h>
#else
typedef int hipError_t, hipDevice_t, hipMemcpyKind, hipStreamCaptureMode;
typedef void *hipStream_t, *hipEvent_t, *hipGraph_t, *hipGraphExec_t;
typedef struct { char bytes[UUID_BYTES]; } hipUUID;
#endif

#define DECLARE_RESULT(name, value, driver, hip, ...) CONSTANT(hip, value);
GPU_RESULTS(DECLARE_RESULT)

SAME_SIZE(char[UUID_BYTES], hipUUID);
CONSTANT(hipStreamNonBlocking, 1);

/* Returns the error that stands for a reply's status. */
static inline hipError_t hip_result(enum status status) { return (hipError_t)acmock_note_result(acmock_gpu_result(status)); }

/* Returns hipSuccess if a GPU is visible. */
static inline hipError_t check_runtime(void) {
    acmock_begin_call();
    return acmock_has_gpus() ? (hipError_t)hipSuccess : (hipError_t)hipErrorNoDevice;
}

/* The same, if the caller's arguments are valid too. */
static inline hipError_t check_arguments(bool are_valid) {
    hipError_t error = check_runtime();
    if (error == hipSuccess && !are_valid) return hip_result(STATUS_INVALID);
    return error;
}

#endif
