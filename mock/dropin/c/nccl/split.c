/* Making communicators of the ranks of another: splits and shrinks. */
#include <stdlib.h>

#include "activity.h"
#include "config.h"
#include "errors.h"

/* Checks what a split and a shrink have in common, and readies the child. The config may be NULL. */
static ncclResult_t prepare_child(ncclComm_t comm, ncclComm_t *output, const ncclConfig_t *config, const char *function, site where) {
    if (!is_given(output, "the pointer for the new communicator", function, where)) return ncclInvalidArgument;
    ncclResult_t result = comm_check_ready(comm, function, where);
    if (result != ncclSuccess) return result;
    *output = NULL;
    struct settings settings = comm->settings;
    if (!config_read(config, &settings, where) || !can_queue(comm, function, where)) return ncclInvalidArgument;

    /* A shrink in a group that has failed leaves its list behind. */
    free((void *)comm->split.shrink.excluded);
    comm->split.shrink.excluded = NULL;
    comm->split.color = 0;
    comm->split.where = where;
    comm->split.child = comm_new(comm->gpu, settings);
    comm->split.child->parent = comm;
    comm->split.output = output;
    comm->split.is_stored = false;
    comm->queued = SPLITTING;
    return ncclSuccess;
}

static void share_with_child(struct ncclComm *comm) {
    if (comm->is_revoked) return;
    comm->split.child->owner = comm->owner;
    comm->owner->users++;
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *output, ncclConfig_t *config) {
    site where = CALLER;
    /* NCCL does not read the config of a rank that gets no communicator. */
    ncclResult_t result = prepare_child(comm, output, color != NCCL_SPLIT_NOCOLOR ? config : NULL, __func__, where);
    if (result != ncclSuccess) return group_fail(result);
    if (comm->settings.shares_in_split && color != NCCL_SPLIT_NOCOLOR) share_with_child(comm);
    comm->split.color = color;
    comm->split.key = key;
    return success_if_in_progress(group_add(comm, NULL, where));
}

static bool may_exclude_one(const struct ncclComm *comm, const int *ranks, int index, site where) {
    int rank = ranks[index];
    bool is_repeated = false;
    for (int i = 0; i < index; i++) is_repeated = is_repeated || ranks[i] == rank;
    if (rank < 0 || rank >= comm->size) acmock_refuse(where, "ncclCommShrink: it excludes rank %d, and the communicator's last rank is %d", rank, comm->size - 1);
    else if (rank == comm->rank) acmock_refuse(where, "ncclCommShrink: a rank that is excluded must not call it");
    else if (is_repeated) acmock_refuse(where, "ncclCommShrink: it excludes rank %d twice", rank);
    else return true;
    return false;
}

/* The checks that NCCL makes of the list. */
static bool may_exclude(const struct ncclComm *comm, const int *ranks, int count, site where) {
    if (!is_given(ranks, "the list of ranks to exclude", "ncclCommShrink", where)) return false;
    if (count <= 0) {
        acmock_refuse(where, "ncclCommShrink: it excludes %d ranks, want at least 1", count);
        return false;
    }
    for (int i = 0; i < count; i++)
        if (!may_exclude_one(comm, ranks, i, where)) return false;
    return true;
}

ncclResult_t ncclCommShrink(ncclComm_t comm, int *ranks, int count, ncclComm_t *output, ncclConfig_t *config, int flags) {
    site where = CALLER;
    if (!comm_is_valid(comm, __func__, where) || !may_exclude(comm, ranks, count, where)) return group_fail(ncclInvalidArgument);
    ncclResult_t result = prepare_child(comm, output, config, __func__, where);
    if (result != ncclSuccess) return group_fail(result);
    bool aborts = (flags & NCCL_SHRINK_ABORT) != 0;
    if (comm->settings.shares_in_shrink && !aborts) share_with_child(comm);

    struct excluded_rank *excluded = calloc((size_t)count, sizeof *excluded);
    if (excluded == NULL) abort();
    for (int i = 0; i < count; i++) excluded[i].rank = ranks[i];
    comm->split.shrink = (struct shrink_request){
        .comm = comm->handle,
        .excluded = excluded,
        .excluded_length = (size_t)count,
        .abort = aborts,
    };
    return success_if_in_progress(group_add(comm, NULL, where));
}
