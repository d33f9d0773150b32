/* What the two halves of libnccl.so.2 share. With RCCL defined they make librccl.so.1. */
#ifndef ALLCHECK_NCCL_PRIVATE_H
#define ALLCHECK_NCCL_PRIVATE_H

#include "mock.h"
#include "vendor.h"

/* The release that it claims to be. */
#define RELEASE 23203

/* Every release's ncclConfig_t starts like this. */
struct config_start { size_t size; unsigned int magic, version; int blocking; };

#ifdef VENDOR_HEADERS
#include <nccl.h>
#else
typedef int ncclResult_t, ncclDataType_t, ncclRedOp_t;
typedef struct ncclComm *ncclComm_t;
typedef void *cudaStream_t;
typedef struct { char internal[128]; } ncclUniqueId;
typedef struct config_start ncclConfig_t;
#define NCCL_API_MAGIC 0xcafebeef
#endif

_Static_assert(NCCL_API_MAGIC == 0xcafebeef, "NCCL_API_MAGIC");
SAME_SIZE(char[128], ncclUniqueId);
SAME_FIELD(struct config_start, ncclConfig_t, magic);
SAME_FIELD(struct config_start, ncclConfig_t, blocking);
CONSTANT(ncclSuccess, 0);
CONSTANT(ncclUnhandledCudaError, 1);
CONSTANT(ncclSystemError, 2);
CONSTANT(ncclInternalError, 3);
CONSTANT(ncclInvalidArgument, 4);
CONSTANT(ncclInvalidUsage, 5);
CONSTANT(ncclRemoteError, 6);
CONSTANT(ncclInProgress, 7);
CONSTANT(ncclNumTypes, 12);
CONSTANT(ncclNumOps, 5);
CONSTANT(NCCL_SPLIT_NOCOLOR, -1);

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
};

#define HIDDEN __attribute__((visibility("hidden")))

HIDDEN ncclResult_t nccl_result(enum status status);
/* Reports a communicator that is NULL, or no communicator, or still busy. */
HIDDEN bool nccl_usable(const struct ncclComm *comm, const char *function, site where);
/* Finishes the communicator's activity. */
HIDDEN ncclResult_t nccl_advance(struct ncclComm *comm, enum mode mode, site where);

/* Each does its work at once, or at the end of this thread's open group. */
HIDDEN ncclResult_t group_fail(ncclResult_t result);
HIDDEN ncclResult_t group_add(struct ncclComm *comm, const struct call *call, site where);

#endif
