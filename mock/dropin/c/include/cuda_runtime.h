/* The part of the CUDA 13 runtime that allcheck's mock has, for a machine with no CUDA toolkit.
 * NVIDIA's own header is used instead wherever the compiler can find it. */
#if !defined(ALLCHECK_OWN_HEADERS) && __has_include_next(<cuda_runtime.h>)
#pragma GCC system_header
#include_next <cuda_runtime.h>
#elif !defined(ALLCHECK_CUDA_RUNTIME_H)
#define ALLCHECK_CUDA_RUNTIME_H

#include <stddef.h>

#include "allcheck/runtime_attributes.h"
#include "allcheck/runtime_errors.h"

#define CUDART_VERSION 13000

typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;

#ifndef CU_UUID_HAS_BEEN_DEFINED
#define CU_UUID_HAS_BEEN_DEFINED
typedef struct CUuuid_st { char bytes[16]; } CUuuid;
#endif
typedef struct CUuuid_st cudaUUID_t;

enum cudaGetDriverEntryPointFlags { cudaEnableDefault, cudaEnableLegacyStream, cudaEnablePerThreadDefaultStream };
enum cudaDriverEntryPointQueryResult { cudaDriverEntryPointSuccess, cudaDriverEntryPointSymbolNotFound, cudaDriverEntryPointVersionNotSufficent };

#ifdef __cplusplus
#define ALLCHECK_DEFAULT(value) = value
extern "C" {
#else
#define ALLCHECK_DEFAULT(value)
#endif

const char *cudaGetErrorName(cudaError_t error);
const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError(void);
cudaError_t cudaPeekAtLastError(void);
cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaRuntimeGetVersion(int *version);

cudaError_t cudaGetDriverEntryPoint(const char *base, void **function, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *status ALLCHECK_DEFAULT(NULL));
cudaError_t cudaGetDriverEntryPointByVersion(const char *base, void **function, unsigned release, unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *status ALLCHECK_DEFAULT(NULL));

#ifdef __cplusplus
}
#endif

#include "allcheck/runtime_devices.h"
#include "allcheck/runtime_memory.h"
#include "allcheck/runtime_streams.h"

#endif
