/* What the parts of libcudart.so.12 and libcudart.so.13 share. With CUDART_12 defined they make the former. */
#ifndef ALLCHECK_CUDART_PRIVATE_H
#define ALLCHECK_CUDART_PRIVATE_H

#include "mock.h"
#include "vendor.h"

#ifdef VENDOR_HEADERS
#include <cuda_runtime_api.h>
#undef cudaGetDeviceProperties /* CUDA 12 renames it, and its library has both */
#else
#include "include/cuda_runtime.h"
#endif

/* Notes an error as the thread's last, and returns it. */
HIDDEN cudaError_t runtime_error(int error);

/* Defines a function that needs a visible GPU and valid arguments, and gives the result of a status. */
#define DEFINE(name, parameters, valid, status) \
    cudaError_t name parameters { \
        if (!acmock_has_hub() || acmock_visible_count() == 0) return runtime_error(cudaErrorNoDevice); \
        return runtime_error((valid) ? acmock_gpu_result(status) : cudaErrorInvalidValue); \
    }

/* The same, and its twin for nvcc's "--default-stream per-thread". Each tells its status what the null stream is. */
#define DEFINE_ON_STREAM(name, twin, parameters, valid, status) \
    DEFINE(name, parameters, valid, ({ const cudaStream_t null_stream = cudaStreamLegacy; status; })) \
    DEFINE(name##twin, parameters, valid, ({ const cudaStream_t null_stream = cudaStreamPerThread; status; }))
#define OR_NULL(stream) ((stream) ? (stream) : null_stream)

#define DONE(action) ((action), STATUS_OK)
#define GPU acmock_current_or_first()

#endif
