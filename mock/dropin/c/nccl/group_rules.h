/* What may be in one group. Each check returns whether its rule is kept, and reports it otherwise. */
#ifndef ALLCHECK_NCCL_GROUP_RULES_H
#define ALLCHECK_NCCL_GROUP_RULES_H

#include "call_config.h"
#include "comm.h"

/* This is true of a one-sided call too. */
static inline bool is_transfer(const struct call *call) { return call->kind == KIND_SEND || call->kind == KIND_RECV; }

/* NCCL discards an empty collective, and puts one of a single rank straight on the stream. Neither is ever in progress. */
static inline bool needs_launch(const struct ncclComm *comm, const struct call *call) {
    return is_transfer(call) || (call->count != 0 && comm->size > 1);
}

/* A rank's send to itself needs a recv in the same group, and the reverse. */
HIDDEN bool transfers_to_self_are_paired(const struct ncclComm *comm, const struct call *calls, size_t count);
/* An init cannot be merged with calls: see usage/groups.rst. */
HIDDEN bool init_is_apart_from_calls(const struct ncclComm *comm, const struct call *calls, size_t count);
/* A communicator's calls have at most one launch event, and one cluster size. */
HIDDEN bool options_suit_one_group(const struct call_options *options, size_t count);

#endif
