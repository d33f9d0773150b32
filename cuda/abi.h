/* All that the binding assumes of the libraries that it loads at run time.
 *
 * With VENDOR_HEADERS defined, the types come from the vendors' own headers
 * instead, and testdata/abi_check.c holds every list below against them. */
#ifndef ALLCHECK_ABI_H
#define ALLCHECK_ABI_H

#include <stddef.h>
#include <stdint.h>

#ifndef VENDOR_HEADERS
typedef int ncclResult_t, ncclDataType_t, ncclRedOp_t, ncclScalarResidence_t;
typedef struct ncclComm *ncclComm_t;
typedef struct CUstream_st *cudaStream_t;
typedef struct { char internal[128]; } ncclUniqueId;
typedef struct nccl_config ncclConfig_t;
typedef struct ncclWindow *ncclWindow_t;

typedef int CUresult, CUdevice, CUdevice_attribute, CUstreamCaptureMode;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;
typedef struct { char bytes[16]; } CUuuid;

typedef int hipError_t, hipDevice_t, hipMemcpyKind, hipStreamCaptureMode;
typedef struct CUstream_st *hipStream_t;
typedef struct CUevent_st *hipEvent_t;
typedef CUgraph hipGraph_t;
typedef CUgraphExec hipGraphExec_t;
typedef CUuuid hipUUID;
#endif

/* ncclConfig_t as of NCCL 2.18. Later releases read as much as `size` says. */
struct nccl_config {
    size_t size;
    unsigned int magic, version;
    int blocking, cgaClusterSize, minCTAs, maxCTAs;
    const char *netName;
    int splitShare;
};

/* CONSTANT(our name, value, the vendor's name) */
#define NCCL_CONSTANTS(CONSTANT) \
    CONSTANT(AC_NCCL_CUDA_ERROR, 1, ncclUnhandledCudaError) \
    CONSTANT(AC_NCCL_SYSTEM_ERROR, 2, ncclSystemError) \
    CONSTANT(AC_NCCL_INVALID_ARGUMENT, 4, ncclInvalidArgument) \
    CONSTANT(AC_NCCL_INVALID_USAGE, 5, ncclInvalidUsage) \
    CONSTANT(AC_NCCL_REMOTE_ERROR, 6, ncclRemoteError) \
    CONSTANT(AC_NCCL_IN_PROGRESS, 7, ncclInProgress) \
    CONSTANT(AC_NCCL_TIMEOUT, 8, ncclTimeout) \
    CONSTANT(AC_SCALAR_ON_DEVICE, 0, ncclScalarDevice) \
    CONSTANT(AC_SCALAR_ON_HOST, 1, ncclScalarHostImmediate) \
    CONSTANT(AC_WINDOW_SYMMETRIC, 1, NCCL_WIN_COLL_SYMMETRIC) \
    CONSTANT(AC_NCCL_UNSET, (-2147483647 - 1), NCCL_CONFIG_UNDEF_INT)
#define AC_NCCL_MAGIC 0xcafebeefu

/* CONSTANT(our name, value, CUDA's name, HIP's name) */
#define GPU_CONSTANTS(CONSTANT) \
    CONSTANT(AC_OUT_OF_MEMORY, 2, CUDA_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory) \
    CONSTANT(AC_NO_DEVICE, 100, CUDA_ERROR_NO_DEVICE, hipErrorNoDevice) \
    CONSTANT(AC_NOT_READY, 600, CUDA_ERROR_NOT_READY, hipErrorNotReady) \
    CONSTANT(AC_PEER_ALREADY_ENABLED, 704, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, hipErrorPeerAccessAlreadyEnabled) \
    CONSTANT(AC_NOT_SUPPORTED, 801, CUDA_ERROR_NOT_SUPPORTED, hipErrorNotSupported) \
    CONSTANT(AC_CAPTURE_THREAD_LOCAL, 1, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, hipStreamCaptureModeThreadLocal) \
    CONSTANT(AC_ATTACH_GLOBAL, 1, CU_MEM_ATTACH_GLOBAL, hipMemAttachGlobal) \
    CONSTANT(AC_THREAD_STREAM, 2, (uintptr_t)CU_STREAM_PER_THREAD, (uintptr_t)hipStreamPerThread) \
    CONSTANT(AC_STREAM_NON_BLOCKING, 1, CU_STREAM_NON_BLOCKING, hipStreamNonBlocking) \
    CONSTANT(AC_HOST_PORTABLE, 1, CU_MEMHOSTALLOC_PORTABLE, hipHostMallocPortable)

#define CUDA_CONSTANTS(CONSTANT) \
    CONSTANT(AC_STUB_LIBRARY, 34, CUDA_ERROR_STUB_LIBRARY) \
    CONSTANT(AC_GPU_DIRECT_RDMA, 116, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED) \
    CONSTANT(AC_DMA_BUF, 124, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED) \
    CONSTANT(AC_COMPUTE_MAJOR, 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)

#define HIP_CONSTANTS(CONSTANT) CONSTANT(AC_HIP_MEMCPY_DEFAULT, 4, hipMemcpyDefault)

/* FUNCTION(result, name, parameters, arguments) */
#define NCCL_REDUCTION (const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream)
#define NCCL_UNROOTED (const void *send, void *recv, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream)
#define NCCL_ROOTED (const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream)
#define NCCL_SHRINK (ncclComm_t comm, int *excluded, int count, ncclComm_t *child, ncclConfig_t *config, int flags)
#define NCCL_WINDOW_REGISTER (ncclComm_t comm, void *buffer, size_t size, ncclWindow_t *window, int flags)

#define NCCL_FUNCTIONS(FUNCTION) \
    FUNCTION(ncclResult_t, ncclGetVersion, (int *version), (version)) \
    FUNCTION(const char *, ncclGetErrorString, (ncclResult_t result), (result)) \
    FUNCTION(const char *, ncclGetLastError, (ncclComm_t comm), (comm)) \
    FUNCTION(ncclResult_t, ncclGetUniqueId, (ncclUniqueId *id), (id)) \
    FUNCTION(ncclResult_t, ncclCommInitRank, (ncclComm_t *comm, int size, ncclUniqueId id, int rank), (comm, size, id, rank)) \
    FUNCTION(ncclResult_t, ncclCommInitRankConfig, (ncclComm_t *comm, int size, ncclUniqueId id, int rank, ncclConfig_t *config), \
             (comm, size, id, rank, config)) \
    FUNCTION(ncclResult_t, ncclCommSplit, (ncclComm_t comm, int color, int key, ncclComm_t *child, ncclConfig_t *config), \
             (comm, color, key, child, config)) \
    FUNCTION(ncclResult_t, ncclCommShrink, NCCL_SHRINK, (comm, excluded, count, child, config, flags)) \
    FUNCTION(ncclResult_t, ncclCommFinalize, (ncclComm_t comm), (comm)) \
    FUNCTION(ncclResult_t, ncclCommDestroy, (ncclComm_t comm), (comm)) \
    FUNCTION(ncclResult_t, ncclCommAbort, (ncclComm_t comm), (comm)) \
    FUNCTION(ncclResult_t, ncclCommGetAsyncError, (ncclComm_t comm, ncclResult_t *state), (comm, state)) \
    FUNCTION(ncclResult_t, ncclCommCount, (const ncclComm_t comm, int *size), (comm, size)) \
    FUNCTION(ncclResult_t, ncclCommUserRank, (const ncclComm_t comm, int *rank), (comm, rank)) \
    FUNCTION(ncclResult_t, ncclMemAlloc, (void **address, size_t size), (address, size)) \
    FUNCTION(ncclResult_t, ncclMemFree, (void *address), (address)) \
    FUNCTION(ncclResult_t, ncclCommRegister, (const ncclComm_t comm, void *buffer, size_t size, void **handle), (comm, buffer, size, handle)) \
    FUNCTION(ncclResult_t, ncclCommDeregister, (const ncclComm_t comm, void *handle), (comm, handle)) \
    FUNCTION(ncclResult_t, ncclCommWindowRegister, NCCL_WINDOW_REGISTER, (comm, buffer, size, window, flags)) \
    FUNCTION(ncclResult_t, ncclCommWindowDeregister, (ncclComm_t comm, ncclWindow_t window), (comm, window)) \
    FUNCTION(ncclResult_t, ncclRedOpCreatePreMulSum, \
             (ncclRedOp_t *op, void *scalar, ncclDataType_t type, ncclScalarResidence_t residence, ncclComm_t comm), \
             (op, scalar, type, residence, comm)) \
    FUNCTION(ncclResult_t, ncclRedOpDestroy, (ncclRedOp_t op, ncclComm_t comm), (op, comm)) \
    FUNCTION(ncclResult_t, ncclGroupStart, (void), ()) \
    FUNCTION(ncclResult_t, ncclGroupEnd, (void), ()) \
    FUNCTION(ncclResult_t, ncclAllReduce, NCCL_REDUCTION, (send, recv, count, type, op, comm, stream)) \
    FUNCTION(ncclResult_t, ncclReduceScatter, NCCL_REDUCTION, (send, recv, count, type, op, comm, stream)) \
    FUNCTION(ncclResult_t, ncclReduce, \
             (const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream), \
             (send, recv, count, type, op, root, comm, stream)) \
    FUNCTION(ncclResult_t, ncclAllGather, NCCL_UNROOTED, (send, recv, count, type, comm, stream)) \
    FUNCTION(ncclResult_t, ncclAlltoAll, NCCL_UNROOTED, (send, recv, count, type, comm, stream)) \
    FUNCTION(ncclResult_t, ncclBroadcast, NCCL_ROOTED, (send, recv, count, type, root, comm, stream)) \
    FUNCTION(ncclResult_t, ncclGather, NCCL_ROOTED, (send, recv, count, type, root, comm, stream)) \
    FUNCTION(ncclResult_t, ncclScatter, NCCL_ROOTED, (send, recv, count, type, root, comm, stream)) \
    FUNCTION(ncclResult_t, ncclSend, (const void *send, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream), \
             (send, count, type, peer, comm, stream)) \
    FUNCTION(ncclResult_t, ncclRecv, (void *recv, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream), \
             (recv, count, type, peer, comm, stream))

/* FUNCTION(our name, CUDA's symbol, its parameters, HIP's symbol, its parameters, arguments)
 * The two take the same machine words. dlsym bypasses cuda.h's renames, so the _v2 symbols are spelt out. */
#define GPU_FUNCTIONS(FUNCTION) \
    FUNCTION(init, cuInit, (unsigned flags), hipInit, (unsigned), (flags)) \
    FUNCTION(driver_version, cuDriverGetVersion, (int *version), hipDriverGetVersion, (int *), (version)) \
    FUNCTION(device_count, cuDeviceGetCount, (int *count), hipGetDeviceCount, (int *), (count)) \
    FUNCTION(device_get, cuDeviceGet, (CUdevice *device, int ordinal), hipDeviceGet, (hipDevice_t *, int), (device, ordinal)) \
    FUNCTION(device_name, cuDeviceGetName, (char *name, int size, CUdevice device), hipDeviceGetName, (char *, int, hipDevice_t), \
             (name, size, device)) \
    FUNCTION(device_uuid, cuDeviceGetUuid, (CUuuid *uuid, CUdevice device), hipDeviceGetUuid, (hipUUID *, hipDevice_t), (uuid, device)) \
    FUNCTION(device_pci, cuDeviceGetPCIBusId, (char *text, int size, CUdevice device), hipDeviceGetPCIBusId, (char *, int, int), \
             (text, size, device)) \
    FUNCTION(memory_info, cuMemGetInfo_v2, (size_t *available, size_t *total), hipMemGetInfo, (size_t *, size_t *), (available, total)) \
    FUNCTION(can_access_peer, cuDeviceCanAccessPeer, (int *can, CUdevice device, CUdevice peer), hipDeviceCanAccessPeer, (int *, int, int), \
             (can, device, peer)) \
    FUNCTION(alloc, cuMemAlloc_v2, (CUdeviceptr *address, size_t size), hipMalloc, (void **, size_t), (address, size)) \
    FUNCTION(managed_alloc, cuMemAllocManaged, (CUdeviceptr *address, size_t size, unsigned flags), hipMallocManaged, (void **, size_t, unsigned), \
             (address, size, flags)) \
    FUNCTION(free, cuMemFree_v2, (CUdeviceptr address), hipFree, (void *), (address)) \
    FUNCTION(host_alloc, cuMemHostAlloc, (void **address, size_t size, unsigned flags), hipHostMalloc, (void **, size_t, unsigned), \
             (address, size, flags)) \
    FUNCTION(host_free, cuMemFreeHost, (void *address), hipHostFree, (void *), (address)) \
    FUNCTION(stream_create, cuStreamCreate, (CUstream *stream, unsigned flags), hipStreamCreateWithFlags, (hipStream_t *, unsigned), (stream, flags)) \
    FUNCTION(stream_query, cuStreamQuery, (CUstream stream), hipStreamQuery, (hipStream_t), (stream)) \
    FUNCTION(stream_sync, cuStreamSynchronize, (CUstream stream), hipStreamSynchronize, (hipStream_t), (stream)) \
    FUNCTION(stream_destroy, cuStreamDestroy_v2, (CUstream stream), hipStreamDestroy, (hipStream_t), (stream)) \
    FUNCTION(stream_wait, cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags), hipStreamWaitEvent, \
             (hipStream_t, hipEvent_t, unsigned), (stream, event, flags)) \
    FUNCTION(event_create, cuEventCreate, (CUevent *event, unsigned flags), hipEventCreateWithFlags, (hipEvent_t *, unsigned), (event, flags)) \
    FUNCTION(event_record, cuEventRecord, (CUevent event, CUstream stream), hipEventRecord, (hipEvent_t, hipStream_t), (event, stream)) \
    FUNCTION(event_query, cuEventQuery, (CUevent event), hipEventQuery, (hipEvent_t), (event)) \
    FUNCTION(event_elapsed, cuEventElapsedTime, (float *ms, CUevent from, CUevent to), hipEventElapsedTime, (float *, hipEvent_t, hipEvent_t), \
             (ms, from, to)) \
    FUNCTION(event_destroy, cuEventDestroy_v2, (CUevent event), hipEventDestroy, (hipEvent_t), (event)) \
    FUNCTION(capture_begin, cuStreamBeginCapture_v2, (CUstream stream, CUstreamCaptureMode mode), hipStreamBeginCapture, \
             (hipStream_t, hipStreamCaptureMode), (stream, mode)) \
    FUNCTION(capture_end, cuStreamEndCapture, (CUstream stream, CUgraph *graph), hipStreamEndCapture, (hipStream_t, hipGraph_t *), (stream, graph)) \
    FUNCTION(graph_instantiate, cuGraphInstantiateWithFlags, (CUgraphExec *exec, CUgraph graph, unsigned long long flags), \
             hipGraphInstantiateWithFlags, (hipGraphExec_t *, hipGraph_t, unsigned long long), (exec, graph, flags)) \
    FUNCTION(graph_launch, cuGraphLaunch, (CUgraphExec exec, CUstream stream), hipGraphLaunch, (hipGraphExec_t, hipStream_t), (exec, stream)) \
    FUNCTION(graph_destroy, cuGraphDestroy, (CUgraph graph), hipGraphDestroy, (hipGraph_t), (graph)) \
    FUNCTION(exec_destroy, cuGraphExecDestroy, (CUgraphExec exec), hipGraphExecDestroy, (hipGraphExec_t), (exec))

#define CUDA_FUNCTIONS(FUNCTION) \
    FUNCTION(CUresult, cuGetErrorString, (CUresult error, const char **text), (error, text)) \
    FUNCTION(CUresult, cuDeviceGetAttribute, (int *value, CUdevice_attribute attribute, CUdevice device), (value, attribute, device)) \
    FUNCTION(CUresult, cuDevicePrimaryCtxRetain, (CUcontext *context, CUdevice device), (context, device)) \
    FUNCTION(CUresult, cuDevicePrimaryCtxRelease_v2, (CUdevice device), (device)) \
    FUNCTION(CUresult, cuCtxSetCurrent, (CUcontext context), (context)) \
    FUNCTION(CUresult, cuCtxEnablePeerAccess, (CUcontext peer, unsigned flags), (peer, flags)) \
    FUNCTION(CUresult, cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream), (to, from, size, stream))

#define HIP_FUNCTIONS(FUNCTION) \
    FUNCTION(const char *, hipGetErrorString, (hipError_t error), (error)) \
    FUNCTION(hipError_t, hipSetDevice, (int ordinal), (ordinal)) \
    FUNCTION(hipError_t, hipDeviceEnablePeerAccess, (int peer, unsigned flags), (peer, flags)) \
    FUNCTION(hipError_t, hipMemcpyAsync, (void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t stream), \
             (to, from, size, kind, stream))

#endif
