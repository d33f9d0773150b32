/* The rig's NCCL API: PreMulSum. One thread at a time uses a communicator, so its list of ops needs no lock. */
#include <stdlib.h>

#include "api.h"

struct premul {
    struct pair *pair;
    ncclRedOp_t real, dropin;
    struct premul *next;
};

/* Returns the link that points at the op, or the last link, which is NULL. */
static struct premul **find_link(struct pair *pair, ncclRedOp_t op) {
    struct premul **link = &pair->premuls;
    while (*link != NULL && (*link)->real != op) link = &(*link)->next;
    return link;
}

ncclRedOp_t dropin_op(struct pair *pair, ncclRedOp_t op) {
    const struct premul *premul = *find_link(pair, op);
    return premul != NULL ? premul->dropin : op;
}

EXPORT ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t *op, void *scalar, ncclDataType_t type, ncclScalarResidence_t residence,
                                             ncclComm_t comm) {
    struct pair *pair = pair_of(comm);
    ncclResult_t result = from_real(real.ncclRedOpCreatePreMulSum(op, real_address(scalar), type, residence, pair->real));
    if (result != ncclSuccess) return result;

    ncclRedOp_t own;
    result = from_dropin(dropin.ncclRedOpCreatePreMulSum(&own, scalar, type, residence, pair->dropin));
    if (result != ncclSuccess) {
        real.ncclRedOpDestroy(*op, pair->real);
        return result;
    }
    struct premul *premul = allocate(sizeof *premul);
    *premul = (struct premul){.pair = pair, .real = *op, .dropin = own, .next = pair->premuls};
    pair->premuls = premul;
    return ncclSuccess;
}

static ncclResult_t destroy_on_dropin(void *argument) {
    struct premul *premul = argument;
    ncclResult_t result = dropin.ncclRedOpDestroy(premul->dropin, premul->pair->dropin);
    free(premul);
    return from_dropin(result);
}

/* The drop-in's op outlives an open group, whose calls it has not yet been given. */
EXPORT ncclResult_t ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm) {
    struct pair *pair = pair_of(comm);
    ncclResult_t result = from_real(real.ncclRedOpDestroy(op, pair->real));
    if (result != ncclSuccess) return result;

    struct premul **link = find_link(pair, op);
    struct premul *premul = *link;
    if (premul == NULL) return from_dropin(dropin.ncclRedOpDestroy(op, pair->dropin));
    *link = premul->next;
    return after_group(destroy_on_dropin, premul);
}
