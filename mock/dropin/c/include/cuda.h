/* The part of the CUDA 13 driver that allcheck's mock has, for a machine with no CUDA toolkit.
 * NVIDIA's own header is used instead wherever the compiler can find it. */
#if !defined(ALLCHECK_OWN_HEADERS) && __has_include_next(<cuda.h>)
#pragma GCC system_header
#include_next <cuda.h>
#elif !defined(ALLCHECK_CUDA_H)
#define ALLCHECK_CUDA_H

#include <stddef.h>
#include <stdint.h>

#include "allcheck/driver_errors.h"

#define CUDA_VERSION 13000

typedef int CUdevice;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;

#ifndef CU_UUID_HAS_BEEN_DEFINED
#define CU_UUID_HAS_BEEN_DEFINED
typedef struct CUuuid_st { char bytes[16]; } CUuuid;
#endif

typedef enum { CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76 } CUdevice_attribute;

#include "allcheck/driver_memory.h"
#include "allcheck/driver_streams.h"

#endif
