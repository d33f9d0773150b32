/* The part of the CUDA 13 driver that allcheck's mock has, for a machine with no CUDA toolkit.
 * NVIDIA's own header is used instead wherever the compiler can find it. */
#if !defined(ALLCHECK_OWN_HEADERS) && __has_include_next(<cuda.h>)
#pragma GCC system_header
#include_next <cuda.h>
#elif !defined(ALLCHECK_CUDA_H)
#define ALLCHECK_CUDA_H

#include <stddef.h>
#include <stdint.h>

#include "allcheck/driver_attributes.h"
#include "allcheck/driver_errors.h"

#define CUDA_VERSION 13000

typedef uint32_t cuuint32_t;
typedef uint64_t cuuint64_t;
typedef int CUdevice;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;

#ifndef CU_UUID_HAS_BEEN_DEFINED
#define CU_UUID_HAS_BEEN_DEFINED
typedef struct CUuuid_st { char bytes[16]; } CUuuid;
#endif

typedef enum CUdriverProcAddress_flags_enum {
    CU_GET_PROC_ADDRESS_DEFAULT, CU_GET_PROC_ADDRESS_LEGACY_STREAM, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
} CUdriverProcAddress_flags;

typedef enum CUdriverProcAddressQueryResult_enum {
    CU_GET_PROC_ADDRESS_SUCCESS, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
} CUdriverProcAddressQueryResult;

#define cuGetProcAddress cuGetProcAddress_v2

#ifdef __cplusplus
extern "C" {
#endif

CUresult cuInit(unsigned flags);
CUresult cuDriverGetVersion(int *version);
CUresult cuGetErrorName(CUresult error, const char **name);
CUresult cuGetErrorString(CUresult error, const char **text);
CUresult cuGetProcAddress(const char *base, void **function, int release, cuuint64_t flags, CUdriverProcAddressQueryResult *status);

#ifdef __cplusplus
}
#endif

#include "allcheck/driver_devices.h"
#include "allcheck/driver_memory.h"
#include "allcheck/driver_streams.h"

#endif
