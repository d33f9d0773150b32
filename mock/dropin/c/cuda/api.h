/* libcuda.so.1: the CUDA driver API, as far as collectives need it. This header has the driver's own declarations, and the client's. */
#ifndef ALLCHECK_CUDA_API_H
#define ALLCHECK_CUDA_API_H

#include "../client/client.h"
#include "../vendor.h"

#ifdef VENDOR_HEADERS
#include <cuda.h>
#else
typedef int CUresult, CUdevice, CUdevice_attribute;
typedef unsigned long long CUdeviceptr;
typedef void *CUcontext, *CUstream, *CUevent;
typedef struct { char bytes[UUID_BYTES]; } CUuuid;
#endif

#define DECLARE_RESULT(name, value, driver, ...) CONSTANT(driver, value);
GPU_RESULTS(DECLARE_RESULT)

SAME_SIZE(char[UUID_BYTES], CUuuid);
CONSTANT(CU_STREAM_NON_BLOCKING, 1);
CONSTANT(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75);
CONSTANT(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76);

/* Returns the result that stands for a reply's status. */
static inline CUresult driver_result(enum status status) { return (CUresult)acmock_gpu_result(status); }

#endif
