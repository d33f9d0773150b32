/* Putting what a communicator is to do, other than its calls, in this thread's group. */
#ifndef ALLCHECK_NCCL_ACTIVITY_H
#define ALLCHECK_NCCL_ACTIVITY_H

#include "group.h"

/* Returns whether a split, a suspend or a finalize of the communicator can join the group, and reports it otherwise. */
static inline bool can_queue(const struct ncclComm *comm, const char *function, site where) {
    if (comm->queued == IDLE) return group_admits(comm->blocking, function, where);
    acmock_report(where, "%s: this group already splits, suspends or finalizes the communicator", function);
    return false;
}

#endif
