/* This thread's group: what lies between ncclGroupStart and ncclGroupEnd. A call outside any group is a group of one. */
#ifndef ALLCHECK_NCCL_GROUP_H
#define ALLCHECK_NCCL_GROUP_H

#include "api.h"
#include "comm.h"

/* Groups nest, and only the end of the outermost launches anything. An end with no start is reported. */
HIDDEN void group_start(void);
HIDDEN ncclResult_t group_end(site where);

/* Returns whether a communicator may join the group, and reports it otherwise. Either all in a group block, or none does. */
HIDDEN bool group_admits(bool blocking, const char *function, site where);

/* Adds a communicator that has a queued activity or something to launch, a call, or both. The other is NULL.
 * Outside a group it launches them at once, and returns the result of that. */
HIDDEN ncclResult_t group_add(struct ncclComm *comm, const struct call *call, site where);

/* Makes the open group, if there is one, fail with the result, unless that is ncclSuccess. Returns the result. */
HIDDEN ncclResult_t group_fail(ncclResult_t result);
/* The same for a call on a communicator, which fails too if it does not block. */
HIDDEN ncclResult_t group_fail_call(struct ncclComm *comm, ncclResult_t result);

static inline bool is_transfer(const struct call *call) { return call->kind == KIND_SEND || call->kind == KIND_RECV; }

#endif
