/* What the parts of the rig's NCCL API share. A call goes to NVIDIA's library first, and to the drop-in unless that refused it. */
#ifndef ALLCHECK_RIG_API_H
#define ALLCHECK_RIG_API_H

#include "rig.h"

/* The program's ncclComm_t points at one of these. It is never freed, so a use after destroy is an error and not a crash. */
struct pair {
    ncclComm_t real, dropin;
    /* During a split: the new pair, and where the program wants it. */
    struct pair *child;
    ncclComm_t *output;
    /* The next pair that is split in this thread's group. */
    struct pair *next_in_group;
};

/* For NULL, it returns a pair of NULLs. */
struct pair *pair_of(ncclComm_t comm);

static inline bool is_failure(ncclResult_t result) { return result != ncclSuccess && result != ncclInProgress; }

/* Each returns its argument, and notes which library ncclGetLastError should ask. */
ncclResult_t from_real(ncclResult_t result);
ncclResult_t from_dropin(ncclResult_t result);
/* Returns the real library's failure, else the drop-in's, else ncclInProgress if either is in progress. */
ncclResult_t combine(ncclResult_t real_result, ncclResult_t dropin_result);

/* Gives the program the child of a split, if both libraries have made theirs. */
void poll_split(struct pair *parent);
/* Calls poll_split now, or at the end of this thread's open group. */
void poll_split_after_group(struct pair *parent);

#endif
