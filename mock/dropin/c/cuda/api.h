/* libcuda.so.1: the CUDA driver API, as far as collectives need it. This header has the driver's own declarations, and the client's. */
#ifndef ALLCHECK_CUDA_API_H
#define ALLCHECK_CUDA_API_H

#include "../client/client.h"
#include "../vendor.h"

#ifdef VENDOR_HEADERS
#include <cuda.h>
#else
#include "../include/cuda.h"
#endif

#define CHECK_RESULT(name, value, driver, ...) _Static_assert(driver == (value), #driver);
GPU_RESULTS(CHECK_RESULT)

SAME_SIZE(char[UUID_BYTES], CUuuid);

/* Returns the result, and ties to it any message that the call has set. */
static inline CUresult driver_error(int result) { return (CUresult)acmock_note_result(result); }

/* Returns the result that stands for a reply's status. */
static inline CUresult driver_result(enum status status) { return driver_error(acmock_gpu_result(status)); }

/* Returns the stream that a twin with the suffix _ptsz means. */
static inline CUstream own_if_null(CUstream stream) { return stream != NULL ? stream : CU_STREAM_PER_THREAD; }

#endif
