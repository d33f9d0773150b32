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

/* What a communicator has been asked to do, and has not been seen to finish. */
enum activity { IDLE, FORMING, LAUNCHING, SPLITTING, FINALIZING };

/* It is never freed, so that a use after destroy reaches the hub, which names it. */
struct ncclComm {
    uint64_t magic;
    /* The hub's. It is 0 until the group that holds the init has ended, and for ever if that group failed. */
    int64_t handle;
    int gpu, rank, size;
    bool blocking, finalize_called;
    /* `queued` becomes the activity when the thread's group ends, unless the group has failed. */
    enum activity activity, queued;
    /* The arguments of a queued init, or those of a queued split. */
    struct { int64_t id; int rank, size, color, key; site where; } request;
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
/* Starts the communicator's queued activity, if it has one. */
HIDDEN ncclResult_t nccl_start(struct ncclComm *comm);
/* Finishes the communicator's activity. */
HIDDEN ncclResult_t nccl_advance(struct ncclComm *comm, enum mode mode, site where);
/* Reports a config that NCCL would refuse. Otherwise it sets `blocking`, unless the config is NULL. */
HIDDEN bool nccl_read_config(const ncclConfig_t *config, bool *blocking, site where);

/* Reports a communicator that blocks where those in this thread's group do not, or the reverse. */
HIDDEN bool group_admits(bool blocking, const char *function, site where);
/* Each does its work at once, or at the end of this thread's open group. The communicator or the call may be NULL. */
HIDDEN ncclResult_t group_fail(ncclResult_t result);
HIDDEN ncclResult_t group_add(struct ncclComm *comm, const struct call *call, site where);

#endif
