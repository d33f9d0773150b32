/* The way from any collective, transfer or one-sided call into this thread's group. */
#ifndef ALLCHECK_NCCL_CALL_H
#define ALLCHECK_NCCL_CALL_H

#include "api.h"

/* The arguments of a call. Those that it lacks are 0. */
struct arguments {
    enum kind kind;
    const void *send;
    void *recv;
    size_t count;
    ncclDataType_t type;
    ncclRedOp_t op;
    int root;
    int peer;
    const ncclCollConfig_t *config;
    struct one_sided one_sided;
};

/* Checks a call, and adds it to this thread's group. */
HIDDEN ncclResult_t call_issue(const char *function, site where, struct arguments given, ncclComm_t comm, cudaStream_t stream);

#endif
