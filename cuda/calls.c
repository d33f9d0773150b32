//go:build linux && cgo

#define _GNU_SOURCE
#include "calls.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

void *ac_slots[end_of_hip];

#define NAME(result, name, ...) [slot_##name] = #name,
#define CUDA_NAME(name, cuda, ...) [slot_##name] = #cuda,
#define HIP_NAME(name, cuda, parameters, hip, ...) [slot_##name] = #hip,
const char *const ac_symbols[] = {NCCL_FUNCTIONS(NAME) GPU_FUNCTIONS(CUDA_NAME) CUDA_FUNCTIONS(NAME)};
const char *const ac_hip_symbols[] = {GPU_FUNCTIONS(HIP_NAME) HIP_FUNCTIONS(NAME)};

ncclResult_t ac_collective(int kind, uintptr_t from, uintptr_t to, size_t count, int type, int op, int rank, ncclComm_t comm, cudaStream_t stream) {
    const void *send = (const void *)from;
    void *recv = (void *)to;
    switch (kind) {
    case AC_ALL_REDUCE: return call_ncclAllReduce(send, recv, count, type, op, comm, stream);
    case AC_REDUCE: return call_ncclReduce(send, recv, count, type, op, rank, comm, stream);
    case AC_BROADCAST: return call_ncclBroadcast(send, recv, count, type, rank, comm, stream);
    case AC_ALL_GATHER: return call_ncclAllGather(send, recv, count, type, comm, stream);
    case AC_REDUCE_SCATTER: return call_ncclReduceScatter(send, recv, count, type, op, comm, stream);
    case AC_ALL_TO_ALL: return call_ncclAlltoAll(send, recv, count, type, comm, stream);
    case AC_GATHER: return call_ncclGather(send, recv, count, type, rank, comm, stream);
    case AC_SCATTER: return call_ncclScatter(send, recv, count, type, rank, comm, stream);
    case AC_SEND: return call_ncclSend(send, count, type, rank, comm, stream);
    case AC_RECV: return call_ncclRecv(recv, count, type, rank, comm, stream);
    default: return AC_NCCL_INVALID_ARGUMENT;
    }
}

ncclResult_t ac_comm_state(ncclComm_t comm) {
    ncclResult_t state = 0, result = call_ncclCommGetAsyncError(comm, &state);
    return result != 0 ? result : state;
}

/* Both runtimes tell where an address is from the address itself. */
CUresult ac_copy(uintptr_t to, uintptr_t from, size_t size, CUstream stream) {
    if (ac_slots[slot_hipMemcpyAsync] != NULL)
        return call_hipMemcpyAsync((void *)to, (const void *)from, size, AC_HIP_MEMCPY_DEFAULT, stream);
    return call_cuMemcpyAsync(to, from, size, stream);
}

/* The "synchronous" copies may return before the data has reached the GPU, and a non-blocking stream would not wait for it. */
CUresult ac_transfer(uintptr_t device, void *host, size_t size, int to_device, CUstream stream) {
    CUresult result = to_device ? ac_copy(device, (uintptr_t)host, size, stream) : ac_copy((uintptr_t)host, device, size, stream);
    return result != 0 ? result : call_stream_sync(stream);
}

CUresult ac_host_alloc(uintptr_t *address, size_t size) { return call_host_alloc((void **)address, size, AC_HOST_PORTABLE); }

CUresult ac_host_free(uintptr_t address) { return call_host_free((void *)address); }

void *ac_open(const char *name, const char **error) {
    /* A library may log to stdout, where a rank that is killed would leave its last lines unwritten. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    *error = library == NULL ? strdup(dlerror()) : NULL;
    return library;
}

const char *ac_file_of(void *address) {
    Dl_info info;
    return dladdr(address, &info) != 0 ? info.dli_fname : "";
}
