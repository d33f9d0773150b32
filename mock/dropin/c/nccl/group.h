/* This thread's group: what lies between ncclGroupStart and ncclGroupEnd. A call outside any group is a group of one. */
#ifndef ALLCHECK_NCCL_GROUP_H
#define ALLCHECK_NCCL_GROUP_H

#include "api.h"
#include "comm.h"
#include "group_rules.h"
#include "launch.h"

/* Groups nest, and only the end of the outermost launches anything. An end with no start is reported. */
HIDDEN void group_start(void);
HIDDEN ncclResult_t group_end(site where);

/* Returns whether a communicator may join the group, and reports it otherwise. Either all in a group block, or none does. */
HIDDEN bool group_admits(bool blocking, const char *function, site where);

/* Adds a communicator that has a queued activity or something to launch, a call, or both. The other is NULL.
 * Outside a group it launches them at once, and returns the result of that. */
HIDDEN ncclResult_t group_add(struct ncclComm *comm, const struct call *call, site where);

/* Adds the options of the call that is added next, and takes their text over. */
HIDDEN void group_add_options(struct call_options options);
/* The same as group_add, for a window. */
HIDDEN ncclResult_t group_add_window(struct ncclComm *comm, struct queued_window window);

/* Returns whether a group_end would now launch a group that has not failed. */
HIDDEN bool group_is_about_to_launch(void);
/* Takes the calls that need a launch out of a group that blocks, and passes each to the function. */
HIDDEN void group_withdraw_launches(void (*visit)(const struct ncclComm *, const struct call *, void *), void *argument);

/* Makes the open group, if there is one, fail with the result, unless that is ncclSuccess. Returns the result. */
HIDDEN ncclResult_t group_fail(ncclResult_t result);

#endif
