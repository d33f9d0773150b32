/* What happens when a group ends. */
#ifndef ALLCHECK_NCCL_LAUNCH_H
#define ALLCHECK_NCCL_LAUNCH_H

#include "call_config.h"
#include "comm.h"

/* A window that is to be registered when the group ends. */
struct queued_window {
    struct register_window_request request;
    site where;
    ncclWindow_t *output;
};

/* What a group holds. */
struct group {
    ncclResult_t failure;
    struct call *calls;
    size_t call_count;
    /* One for each call that has a config. */
    struct call_options *options;
    size_t options_count;
    struct queued_window *windows;
    size_t window_count;
    /* Each communicator that has something to launch, or a queued activity. */
    struct ncclComm **comms;
    size_t comm_count;
};

/* Hands the group to the hub, unless it has failed, and returns what ncclGroupEnd does. If the group blocks, this waits for
 * the other ranks' inits, splits and windows. */
HIDDEN ncclResult_t launch_group(const struct group *group, site where);

#endif
