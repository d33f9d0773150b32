/* The rig's NCCL API: communicators. */
#include <stdlib.h>
#include <string.h>

#include "api.h"

struct pair *pair_of(ncclComm_t comm) {
    static __thread struct pair nulls;
    return comm != NULL ? (struct pair *)comm : &nulls;
}

/* The drop-in uses only the first bytes of an id, and NCCL does not use the last ones. So one id carries both. */
#define DROPIN_ID_BYTES 8
#define DROPIN_ID_OFFSET (NCCL_UNIQUE_ID_BYTES - DROPIN_ID_BYTES)

static ncclUniqueId real_id(ncclUniqueId id) {
    memset(id.internal + DROPIN_ID_OFFSET, 0, DROPIN_ID_BYTES);
    return id;
}

static ncclUniqueId dropin_id(ncclUniqueId id) {
    ncclUniqueId own = {0};
    memcpy(own.internal, id.internal + DROPIN_ID_OFFSET, DROPIN_ID_BYTES);
    return own;
}

EXPORT ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
    /* NCCL 2.22 writes only the bytes that it uses. */
    if (id != NULL) memset(id, 0, sizeof *id);
    ncclResult_t result = from_real(real.ncclGetUniqueId(id));
    if (result != ncclSuccess) return result;
    ncclUniqueId cleared = real_id(*id);
    if (memcmp(id, &cleared, sizeof cleared) != 0) fatal("NCCL uses the last %d bytes of its id, which the rig needs", DROPIN_ID_BYTES);

    ncclUniqueId own = {0};
    result = from_dropin(dropin.ncclGetUniqueId(&own));
    memcpy(id->internal + DROPIN_ID_OFFSET, own.internal, DROPIN_ID_BYTES);
    return result;
}

/* Takes the real library's result for a new communicator, and has the drop-in form its own. */
static ncclResult_t finish_init(ncclResult_t result, struct pair *pair, ncclComm_t *output, int size, ncclUniqueId id, int rank,
                                ncclConfig_t *config) {
    result = from_real(result);
    if (!is_failure(result)) {
        ncclResult_t dropin_result = dropin.ncclCommInitRankConfig(&pair->dropin, size, dropin_id(id), rank, config);
        result = combine(result, dropin_result);
    }
    if (output != NULL) *output = pair->real != NULL ? (ncclComm_t)pair : NULL;
    return result;
}

EXPORT ncclResult_t ncclCommInitRankConfig(ncclComm_t *output, int size, ncclUniqueId id, int rank, ncclConfig_t *config) {
    struct pair *pair = allocate(sizeof *pair);
    ncclResult_t result = real.ncclCommInitRankConfig(output != NULL ? &pair->real : NULL, size, real_id(id), rank, config);
    return finish_init(result, pair, output, size, id, rank, config);
}

EXPORT ncclResult_t ncclCommInitRank(ncclComm_t *output, int size, ncclUniqueId id, int rank) {
    struct pair *pair = allocate(sizeof *pair);
    ncclResult_t result = real.ncclCommInitRank(output != NULL ? &pair->real : NULL, size, real_id(id), rank);
    return finish_init(result, pair, output, size, id, rank, NULL);
}

EXPORT ncclResult_t ncclCommInitAll(ncclComm_t *outputs, int count, const int *ordinals) {
    if (outputs == NULL || count <= 0) return from_real(real.ncclCommInitAll(outputs, count, ordinals));
    ncclComm_t *reals = allocate((size_t)count * sizeof *reals);
    ncclComm_t *dropins = allocate((size_t)count * sizeof *dropins);
    ncclResult_t result = from_real(real.ncclCommInitAll(reals, count, ordinals));
    if (!is_failure(result)) result = combine(result, dropin.ncclCommInitAll(dropins, count, ordinals));
    for (int rank = 0; rank < count && !is_failure(result); rank++) {
        struct pair *pair = allocate(sizeof *pair);
        pair->real = reals[rank];
        pair->dropin = dropins[rank];
        outputs[rank] = (ncclComm_t)pair;
    }
    free(reals);
    free(dropins);
    return result;
}

/* Gives the program the child of the parent's split, which both libraries have made. A rank with no color gets none. */
static void publish_child(struct pair *parent) {
    if (parent->child->real != NULL) __atomic_store_n(parent->output, (ncclComm_t)parent->child, __ATOMIC_RELEASE);
    parent->child = NULL;
}

EXPORT ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
    struct pair *pair = pair_of(comm);
    ncclResult_t result = from_real(real.ncclCommGetAsyncError(pair->real, state));
    if (result != ncclSuccess) return result;

    ncclResult_t dropin_state = ncclSuccess;
    if (pair->dropin != NULL) result = from_dropin(dropin.ncclCommGetAsyncError(pair->dropin, &dropin_state));
    *state = combine(*state, dropin_state);
    if (*state == ncclSuccess && pair->child != NULL) publish_child(pair);
    return result;
}

void poll_split(struct pair *parent) {
    ncclResult_t state;
    ncclCommGetAsyncError((ncclComm_t)parent, &state);
}

EXPORT ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *output, ncclConfig_t *config) {
    struct pair *parent = pair_of(comm);
    struct pair *child = allocate(sizeof *child);
    ncclResult_t result = from_real(real.ncclCommSplit(parent->real, color, key, output != NULL ? &child->real : NULL, config));
    if (output != NULL) *output = NULL;
    if (is_failure(result)) return result;

    result = combine(result, dropin.ncclCommSplit(parent->dropin, color, key, &child->dropin, config));
    if (is_failure(result)) return result;
    parent->child = child;
    parent->output = output;
    poll_split_after_group(parent);
    return result;
}

EXPORT ncclResult_t ncclCommFinalize(ncclComm_t comm) {
    struct pair *pair = pair_of(comm);
    ncclResult_t result = from_real(real.ncclCommFinalize(pair->real));
    if (is_failure(result)) return result;
    return combine(result, dropin.ncclCommFinalize(pair->dropin));
}

/* If the drop-in refuses, the program may still abort. By then the real communicator is gone, and must not be freed again. */
EXPORT ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    struct pair *pair = pair_of(comm);
    ncclResult_t result = from_real(real.ncclCommDestroy(pair->real));
    if (is_failure(result)) return result;
    pair->real = NULL;
    return combine(result, dropin.ncclCommDestroy(pair->dropin));
}

EXPORT ncclResult_t ncclCommAbort(ncclComm_t comm) {
    struct pair *pair = pair_of(comm);
    ncclResult_t result = real.ncclCommAbort(pair->real);
    pair->real = NULL;
    return combine(result, dropin.ncclCommAbort(pair->dropin));
}
