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

ncclResult_t ac_collective(int kind, uintptr_t from, uintptr_t to, size_t count, int type, int op, int rank, ncclComm_t comm,
                           cudaStream_t stream) {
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

static ncclResult_t issue_call(const struct ac_call *call) {
    return ac_collective(call->kind, call->send, call->recv, call->count, call->dtype, call->op, call->rank, call->comm, call->stream);
}

static bool is_failure(ncclResult_t result) { return result != 0 && result != AC_NCCL_IN_PROGRESS; }

/* Keeps the first failure, and "in progress" over success. */
static ncclResult_t worse(ncclResult_t first, ncclResult_t second) {
    if (is_failure(first) || second == 0) return first;
    return second;
}

/* Once a group has been started it is always ended, even after a failure, so that none is left open on the thread. */
static struct ac_outcome issue_group(const struct ac_call *calls, const struct ac_group *group) {
    if (group->stands_alone) {
        const struct ac_call *call = &calls[group->first];
        return (struct ac_outcome){.result = issue_call(call), .failed = call->position};
    }
    struct ac_outcome outcome = {.result = call_ncclGroupStart(), .failed = AC_WHOLE_GROUP};
    if (outcome.result != 0) return outcome;
    for (size_t i = group->first; i < group->end; i++) {
        ncclResult_t own = issue_call(&calls[i]);
        if (is_failure(own) && !is_failure(outcome.result)) outcome.failed = calls[i].position;
        outcome.result = worse(outcome.result, own);
    }
    outcome.result = worse(outcome.result, call_ncclGroupEnd());
    return outcome;
}

struct ac_outcome ac_issue(const struct ac_call *calls, const struct ac_group *groups, size_t first, size_t end) {
    struct ac_outcome outcome = {0};
    for (size_t i = first; i < end && outcome.result == 0; i++) {
        outcome = issue_group(calls, &groups[i]);
        outcome.group = i;
    }
    return outcome;
}

ncclResult_t ac_comm_state(ncclComm_t comm) {
    ncclResult_t state = 0;
    ncclResult_t result = call_ncclCommGetAsyncError(comm, &state);
    return result != 0 ? result : state;
}

/* Both runtimes tell where an address is from the address itself. */
CUresult ac_copy(uintptr_t to, uintptr_t from, size_t size, CUstream stream) {
    if (ac_slots[slot_hipMemcpyAsync] != NULL)
        return call_hipMemcpyAsync((void *)to, (const void *)from, size, AC_HIP_MEMCPY_DEFAULT, stream);
    return call_cuMemcpyAsync(to, from, size, stream);
}

/* The "synchronous" copies may return before the data has reached the GPU, and a non-blocking stream would not wait for it. */
CUresult ac_transfer(uintptr_t device, void *host, size_t size, bool to_device, CUstream stream) {
    CUresult result = to_device ? ac_copy(device, (uintptr_t)host, size, stream) : ac_copy((uintptr_t)host, device, size, stream);
    if (result != 0) return result;
    return call_stream_sync(stream);
}

CUresult ac_host_alloc(uintptr_t *address, size_t size) { return call_host_alloc((void **)address, size, AC_HOST_PORTABLE); }

CUresult ac_host_free(uintptr_t address) { return call_host_free((void *)address); }

ncclResult_t ac_library_alloc(uintptr_t *address, size_t size) { return call_ncclMemAlloc((void **)address, size); }

ncclResult_t ac_library_free(uintptr_t address) { return call_ncclMemFree((void *)address); }

ncclResult_t ac_register(ncclComm_t comm, uintptr_t address, size_t size, uintptr_t *handle) {
    return call_ncclCommRegister(comm, (void *)address, size, (void **)handle);
}

ncclResult_t ac_deregister(ncclComm_t comm, uintptr_t handle) { return call_ncclCommDeregister(comm, (void *)handle); }

ncclResult_t ac_register_window(ncclComm_t comm, uintptr_t address, size_t size, uintptr_t *window) {
    return call_ncclCommWindowRegister(comm, (void *)address, size, (ncclWindow_t *)window, AC_WINDOW_SYMMETRIC);
}

ncclResult_t ac_deregister_window(ncclComm_t comm, uintptr_t window) { return call_ncclCommWindowDeregister(comm, (ncclWindow_t)window); }

/* The host's scalar is spoiled as soon as the call returns, which shows up a library that reads it later. */
ncclResult_t ac_create_premul(ncclRedOp_t *op, uint64_t scalar, int type, int residence, ncclComm_t comm) {
    if (residence == AC_SCALAR_ON_DEVICE) return call_ncclRedOpCreatePreMulSum(op, (void *)(uintptr_t)scalar, type, residence, comm);
    static __thread uint64_t on_host;
    on_host = scalar;
    ncclResult_t result = call_ncclRedOpCreatePreMulSum(op, &on_host, type, residence, comm);
    on_host = ~scalar;
    return result;
}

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
