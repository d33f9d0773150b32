/* Go cannot call a function pointer, so each one that abi.h lists gets a slot in a table and a caller here.
 * There is one table, since a process loads one set of libraries. */
#ifndef ALLCHECK_CALLS_H
#define ALLCHECK_CALLS_H

#include <pthread.h>
#include <stdbool.h>

#include "abi.h"

#define ENUMERATE(name, value, ...) name = value,
enum { NCCL_CONSTANTS(ENUMERATE) GPU_CONSTANTS(ENUMERATE) CUDA_CONSTANTS(ENUMERATE) HIP_CONSTANTS(ENUMERATE) };

/* Each end_of_ slot stays empty. */
#define SLOT(result, name, ...) slot_##name,
#define GPU_SLOT(name, ...) slot_##name,
enum {
    NCCL_FUNCTIONS(SLOT) end_of_nccl,
    GPU_FUNCTIONS(GPU_SLOT) end_of_gpu,
    CUDA_FUNCTIONS(SLOT) end_of_cuda,
    HIP_FUNCTIONS(SLOT) end_of_hip
};

/* The function in each slot, or NULL; and its symbol in NCCL or CUDA, and in HIP. */
extern void *ac_slots[end_of_hip];
extern const char *const ac_symbols[end_of_hip], *const ac_hip_symbols[end_of_hip];

/* call_NAME calls the function in slot_NAME, which must be filled. */
#define CALLER(result, name, parameters, arguments) \
    static inline result call_##name parameters { return ((result(*) parameters)ac_slots[slot_##name])arguments; }
#define GPU_CALLER(name, cuda, parameters, hip, hip_parameters, arguments) CALLER(CUresult, name, parameters, arguments)
NCCL_FUNCTIONS(CALLER)
GPU_FUNCTIONS(GPU_CALLER)
CUDA_FUNCTIONS(CALLER)
HIP_FUNCTIONS(CALLER)

/* The kinds of call, in the order of ccl.Kind. */
enum { AC_ALL_REDUCE, AC_REDUCE, AC_BROADCAST, AC_ALL_GATHER, AC_REDUCE_SCATTER, AC_ALL_TO_ALL, AC_GATHER, AC_SCATTER, AC_SEND, AC_RECV };

/* Device addresses are integers to Go, which must never take them for its own pointers. */

/* Calls the library's function for that kind. rank is the root or the peer. Arguments that the kind does not use are ignored. */
ncclResult_t ac_collective(int kind, uintptr_t send, uintptr_t recv, size_t count, int type, int op, int rank, ncclComm_t comm,
                           cudaStream_t stream);

/* Returns what ncclCommGetAsyncError says of the communicator, or that function's own failure. */
ncclResult_t ac_comm_state(ncclComm_t comm);

/* Enqueues a copy between any two memories. */
CUresult ac_copy(uintptr_t to, uintptr_t from, size_t size, CUstream stream);

/* Copies to or from the host on the stream, and waits for that. */
CUresult ac_transfer(uintptr_t device, void *host, size_t size, bool to_device, CUstream stream);

/* Pinned memory that every GPU can reach. */
CUresult ac_host_alloc(uintptr_t *address, size_t size);
CUresult ac_host_free(uintptr_t address);

/* ncclMemAlloc and ncclMemFree. */
ncclResult_t ac_library_alloc(uintptr_t *address, size_t size);
ncclResult_t ac_library_free(uintptr_t address);

/* The registering of a buffer and of a symmetric window. Their handles are integers to Go too. */
ncclResult_t ac_register(ncclComm_t comm, uintptr_t address, size_t size, uintptr_t *handle);
ncclResult_t ac_deregister(ncclComm_t comm, uintptr_t handle);
ncclResult_t ac_register_window(ncclComm_t comm, uintptr_t address, size_t size, uintptr_t *window);
ncclResult_t ac_deregister_window(ncclComm_t comm, uintptr_t window);

/* ncclRedOpCreatePreMulSum, given the bits of a scalar on the host, or else the address of one on the device. */
ncclResult_t ac_create_premul(ncclRedOp_t *op, uint64_t scalar, int type, int residence, ncclComm_t comm);

static inline CUstream ac_thread_stream(void) { return (CUstream)AC_THREAD_STREAM; }

/* dlopen, which on failure returns NULL and sets an error for the caller to free.
 * dlerror belongs to the thread, so it is read in the same call. */
void *ac_open(const char *name, const char **error);

/* Returns the path of the library that holds the address, or "". */
const char *ac_file_of(void *address);

/* The arguments of ac_collective, and the position in its group of the call that they stand for. */
struct ac_call {
    int kind, dtype, op, rank, position;
    uintptr_t send, recv;
    size_t count;
    ncclComm_t comm;
    CUstream stream;
};

/* A range of calls. It goes between ncclGroupStart and ncclGroupEnd, unless it is one call that stands alone. */
struct ac_group {
    size_t first, end;
    bool stands_alone;
};

/* What became of a group: its first failure, else "in progress", else success. failed is the position of the call that gave that. */
enum { AC_WHOLE_GROUP = -1 };
struct ac_outcome {
    size_t group;
    ncclResult_t result;
    int failed;
};

/* Issues the groups from first up to end, and stops after one that does not succeed. Returns the outcome of the last that it issued. */
struct ac_outcome ac_issue(const struct ac_call *calls, const struct ac_group *groups, size_t first, size_t end);

/* log_crash.c. If the process crashes, or the library ends it, what has not been read of one file is copied to the other. */
void ac_copy_log_on_crash(int from, int to);
/* Says how much of the first file has been read. */
void ac_log_is_read_to(int64_t offset);

#endif
