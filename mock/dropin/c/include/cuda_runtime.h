/* The part of the CUDA 13 runtime that allcheck's mock has, for a machine with no CUDA toolkit.
 * NVIDIA's own header is used instead wherever the compiler can find it. */
#if !defined(ALLCHECK_OWN_HEADERS) && __has_include_next(<cuda_runtime.h>)
#pragma GCC system_header
#include_next <cuda_runtime.h>
#elif !defined(ALLCHECK_CUDA_RUNTIME_H)
#define ALLCHECK_CUDA_RUNTIME_H

#include <stddef.h>

#include "allcheck/runtime_errors.h"

#define CUDART_VERSION 13000

typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;

#ifndef CU_UUID_HAS_BEEN_DEFINED
#define CU_UUID_HAS_BEEN_DEFINED
typedef struct CUuuid_st { char bytes[16]; } CUuuid;
#endif
typedef struct CUuuid_st cudaUUID_t;

enum cudaDeviceAttr {
    cudaDevAttrMaxThreadsPerBlock = 1, cudaDevAttrWarpSize = 10, cudaDevAttrMultiProcessorCount = 16, cudaDevAttrIntegrated = 18,
    cudaDevAttrCanMapHostMemory = 19, cudaDevAttrEccEnabled = 32, cudaDevAttrPciBusId = 33, cudaDevAttrPciDeviceId = 34,
    cudaDevAttrUnifiedAddressing = 41, cudaDevAttrPciDomainId = 50, cudaDevAttrComputeCapabilityMajor = 75,
    cudaDevAttrComputeCapabilityMinor = 76, cudaDevAttrManagedMemory = 83, cudaDevAttrMemoryPoolsSupported = 115
};

struct cudaDeviceProp {
    char name[256];
    cudaUUID_t uuid;
    char unnamed1[16];
    size_t totalGlobalMem;
    int unnamed2[3], warpSize, unnamed3[2], maxThreadsPerBlock, unnamed4[9], major, minor, unnamed5[4];
    int multiProcessorCount, integrated, canMapHostMemory, unnamed6[42], ECCEnabled, pciBusID, pciDeviceID, pciDomainID;
    int unnamed7[2], unifiedAddressing, unnamed8[11], managedMemory, unnamed9[20], memoryPoolsSupported, unnamed10[71];
};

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

cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDevice(int *device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaSetDeviceFlags(unsigned flags);
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device);
cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device);
cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int device);
cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer);
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags);
cudaError_t cudaDeviceSynchronize(void);
cudaError_t cudaDeviceReset(void);

#ifdef __cplusplus
}
#endif

#include "allcheck/runtime_memory.h"
#include "allcheck/runtime_streams.h"

#endif
