/* What the parts of the rig's NCCL API share. A call goes to NVIDIA's library first, and to the drop-in unless that refused it. */
#ifndef ALLCHECK_RIG_API_H
#define ALLCHECK_RIG_API_H

#include "rig.h"

/* The program's ncclComm_t points at one of these. It is never freed, so a use after destroy is an error and not a crash. */
struct pair {
    ncclComm_t real, dropin;
    /* What calls on it have yet to give the program, and the PreMulSums that live on it. */
    struct output *outputs;
    struct premul *premuls;
};

/* For NULL, it returns a pair of NULLs. */
struct pair *pair_of(ncclComm_t comm);

static inline bool is_failure(ncclResult_t result) { return result != ncclSuccess && result != ncclInProgress; }

/* Each returns its argument, and notes which library ncclGetLastError should ask. */
ncclResult_t from_real(ncclResult_t result);
ncclResult_t from_dropin(ncclResult_t result);
/* Returns the real library's failure, else the drop-in's, else ncclInProgress if either is in progress. */
ncclResult_t combine(ncclResult_t real_result, ncclResult_t dropin_result);

/* api_calls.c */

/* Runs the action now and returns its result. In a group, it runs once both libraries have ended that, and its failure is the group's. */
ncclResult_t after_group(ncclResult_t (*action)(void *), void *argument);

/* api_outputs.c */

/* Calls deliver once, when this thread's group has ended and the communicator is idle in both libraries: now, or in a later poll.
 * It is never called if the communicator fails. */
void deliver_when_idle(struct pair *pair, void (*deliver)(void *), void *argument);

/* api_memory.c */

/* Returns the address by which the real library knows one of the program's. Only memory from ncclMemAlloc has another. */
void *real_address(const void *address);

/* api_premul.c */

/* The program holds the real library's ops. Returns the drop-in's for a live PreMulSum of the communicator, and any other op as it is. */
ncclRedOp_t dropin_op(struct pair *pair, ncclRedOp_t op);

#endif
