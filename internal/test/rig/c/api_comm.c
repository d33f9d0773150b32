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

/* The communicator that a split or a shrink is making, and where the program wants it. */
struct child {
    struct pair pair;
    ncclComm_t *output;
};

static struct child *new_child(ncclComm_t *output) {
    struct child *child = allocate(sizeof *child);
    child->output = output;
    if (output != NULL) *output = NULL;
    return child;
}

/* A rank with no color gets none. */
static void deliver_child(void *argument) {
    struct child *child = argument;
    if (child->pair.real != NULL) __atomic_store_n(child->output, (ncclComm_t)&child->pair, __ATOMIC_RELEASE);
}

EXPORT ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *output, ncclConfig_t *config) {
    struct pair *parent = pair_of(comm);
    struct child *child = new_child(output);
    ncclResult_t result = from_real(real.ncclCommSplit(parent->real, color, key, output != NULL ? &child->pair.real : NULL, config));
    if (is_failure(result)) return result;

    result = combine(result, dropin.ncclCommSplit(parent->dropin, color, key, &child->pair.dropin, config));
    if (!is_failure(result)) deliver_when_idle(parent, deliver_child, child);
    return result;
}

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 27, 0)

EXPORT ncclResult_t ncclCommShrink(ncclComm_t comm, int *excluded, int count, ncclComm_t *output, ncclConfig_t *config, int flags) {
    struct pair *parent = pair_of(comm);
    struct child *child = new_child(output);
    ncclResult_t result = from_real(real.ncclCommShrink(parent->real, excluded, count, output != NULL ? &child->pair.real : NULL, config, flags));
    if (is_failure(result)) return result;

    result = combine(result, dropin.ncclCommShrink(parent->dropin, excluded, count, &child->pair.dropin, config, flags));
    if (!is_failure(result)) deliver_when_idle(parent, deliver_child, child);
    return result;
}

#endif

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
