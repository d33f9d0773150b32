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
    /* For SPLITTING: the new communicator, and where the caller wants it. */
    struct ncclComm *child, **output;
    /* All are in one list, or a program built with LeakSanitizer would fail for them. */
    struct ncclComm *previous;
};

HIDDEN ncclResult_t nccl_result(enum status status);
/* Reports a communicator that is NULL, or no communicator, or still busy. */
HIDDEN bool nccl_usable(const struct ncclComm *comm, const char *function, site where);
/* Reports an argument that is NULL. */
HIDDEN bool nccl_given(const void *pointer, const char *function, site where);
/* Finishes the communicator's activity. */
HIDDEN ncclResult_t nccl_advance(struct ncclComm *comm, enum mode mode, site where);

/* Each does its work at once, or at the end of this thread's open group. */
HIDDEN ncclResult_t group_fail(ncclResult_t result);
HIDDEN ncclResult_t group_add(struct ncclComm *comm, const struct call *call, site where);

#endif
