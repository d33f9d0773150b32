/* What the parts of libnccl.so.2 share. With RCCL defined they make librccl.so.1. */
#ifndef ALLCHECK_NCCL_PRIVATE_H
#define ALLCHECK_NCCL_PRIVATE_H

#include "mock.h"
#include "vendor.h"

#ifdef VENDOR_HEADERS
#include <nccl.h>
#else
#include "include/cuda_runtime.h"
#include "include/nccl.h"
#endif

/* What a communicator that does not block has been asked to do, and has not been seen to finish. */
enum activity { IDLE, FORMING, LAUNCHING, SPLITTING, FINALIZING };

/* It is never freed, so that a use after destroy reaches the hub, which names it. */
struct ncclComm {
    uint64_t magic;
    int64_t handle;
    int gpu, rank, size;
    bool blocking;
    enum activity activity;
    /* The failure of a call on a communicator that does not block. It is the async state, and the result of every later call. */
    ncclResult_t error;
    /* For SPLITTING: the new communicator, and where the caller wants it. */
    struct ncclComm *child, **output;
    /* All are in one list, or a program built with LeakSanitizer would fail for them. */
    struct ncclComm *previous;
};

HIDDEN ncclResult_t nccl_result(enum status status);
/* Reports a communicator that is NULL, or no communicator. */
HIDDEN bool nccl_is_comm(const struct ncclComm *comm, const char *function, site where);
/* Returns ncclSuccess if the communicator can take a call. It reports one that is no communicator, or is still busy. */
HIDDEN ncclResult_t nccl_check_ready(const struct ncclComm *comm, const char *function, site where);
/* Fails a call on the communicator: its group, and the communicator too if that does not block. It returns the result. */
HIDDEN ncclResult_t nccl_fail_call(struct ncclComm *comm, ncclResult_t result);
/* Reports an argument that is NULL. */
HIDDEN bool nccl_given(const void *pointer, const char *function, site where);
/* Finishes the communicator's activity. */
HIDDEN ncclResult_t nccl_advance(struct ncclComm *comm, enum mode mode, site where);

/* Each does its work at once, or at the end of this thread's open group. The communicator or the call may be NULL. */
HIDDEN ncclResult_t group_fail(ncclResult_t result);
HIDDEN ncclResult_t group_add(struct ncclComm *comm, const struct call *call, site where);

#endif
