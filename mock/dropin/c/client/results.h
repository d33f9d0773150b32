/* The results that the CUDA driver, the CUDA runtime and HIP have in common. All three give them the same numbers. */
#ifndef ALLCHECK_RESULTS_H
#define ALLCHECK_RESULTS_H

#include "../protocol.h"

/* RESULT(our name, value, the CUDA driver's name, HIP's name, the CUDA runtime's name). Each library checks its own column. */
#define GPU_RESULTS(RESULT) \
    RESULT(GPU_SUCCESS, 0, CUDA_SUCCESS, hipSuccess, cudaSuccess) \
    RESULT(GPU_INVALID_VALUE, 1, CUDA_ERROR_INVALID_VALUE, hipErrorInvalidValue, cudaErrorInvalidValue) \
    RESULT(GPU_OUT_OF_MEMORY, 2, CUDA_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory, cudaErrorMemoryAllocation) \
    RESULT(GPU_NOT_INITIALIZED, 3, CUDA_ERROR_NOT_INITIALIZED, hipErrorNotInitialized, cudaErrorInitializationError) \
    RESULT(GPU_NO_DEVICE, 100, CUDA_ERROR_NO_DEVICE, hipErrorNoDevice, cudaErrorNoDevice) \
    RESULT(GPU_INVALID_DEVICE, 101, CUDA_ERROR_INVALID_DEVICE, hipErrorInvalidDevice, cudaErrorInvalidDevice) \
    RESULT(GPU_INVALID_CONTEXT, 201, CUDA_ERROR_INVALID_CONTEXT, hipErrorInvalidContext, cudaErrorDeviceUninitialized) \
    RESULT(GPU_NOT_READY, 600, CUDA_ERROR_NOT_READY, hipErrorNotReady, cudaErrorNotReady) \
    RESULT(GPU_LAUNCH_FAILED, 719, CUDA_ERROR_LAUNCH_FAILED, hipErrorLaunchFailure, cudaErrorLaunchFailure) \
    RESULT(GPU_NOT_SUPPORTED, 801, CUDA_ERROR_NOT_SUPPORTED, hipErrorNotSupported, cudaErrorNotSupported)

#define DEFINE_RESULT(name, value, ...) name = value,
enum { GPU_RESULTS(DEFINE_RESULT) };

/* Returns the result that stands for a reply's status. An operation that was aborted has succeeded, since its kernel just ends. */
int acmock_gpu_result(enum status status);

#endif
