/* Making communicators from a unique id: inits, and grows. */
#include <stdlib.h>

#include "config.h"
#include "errors.h"
#include "group.h"

/* The hub's id lies at the start of NCCL's. */
static ncclResult_t take_id(ncclUniqueId *id, struct reply reply) {
    memset(id, 0, sizeof *id);
    memcpy(id->internal, &reply.result.handle, sizeof reply.result.handle);
    return nccl_result(reply.status);
}

static ncclResult_t new_id(ncclUniqueId *id, site where) {
    if (!is_given(id, "the pointer for the id", "ncclGetUniqueId", where)) return ncclInvalidArgument;
    const char *address = getenv("NCCL_COMM_ID");
    return take_id(id, ASK(new_id, where, .address = address != NULL ? address : ""));
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) { return new_id(id, CALLER); }

/* The arguments of any init. The config may be NULL, and the settings then stand. */
struct init {
    const char *function;
    struct connect_request request;
    const ncclConfig_t *config;
    struct settings settings;
};

static struct init plain_init(int size, const ncclUniqueId *id, int rank, int gpu) {
    struct init given = {.function = "ncclCommInitRank", .request = {.rank = rank, .size = size, .gpu = gpu}, .settings = DEFAULT_SETTINGS};
    memcpy(&given.request.id, id->internal, sizeof given.request.id);
    return given;
}

/* Checks an init, and adds it to this thread's group. */
static ncclResult_t init(ncclComm_t *output, struct init given, site where) {
    const struct connect_request *request = &given.request;
    if (!is_given(output, "the pointer for the new communicator", given.function, where)) return group_fail(ncclInvalidArgument);
    *output = NULL;
    if (request->gpu < 0) return group_fail(ncclUnhandledCudaError);
    acmock_start_runtime();
    if (request->rank < 0 || request->rank >= request->size) {
        acmock_refuse(where, "%s: there is no rank %d of %d", given.function, (int)request->rank, (int)request->size);
        return group_fail(ncclInvalidArgument);
    }
    if (!config_read(given.config, &given.settings, where)) return group_fail(ncclInvalidArgument);
    if (!group_admits(given.settings.blocking, given.function, where)) return group_fail(ncclInvalidArgument);

    struct ncclComm *comm = comm_new((int)request->gpu, given.settings);
    comm->init.request = *request;
    comm->init.request.graphs = config_graph_usage(given.settings);
    comm->init.where = where;
    comm->init.output = output;
    comm->queued = FORMING;
    *output = comm;
    return group_add(comm, NULL, where);
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank) {
    return init(comm, plain_init(size, &id, rank, acmock_current_or_first()), CALLER);
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int size, ncclUniqueId id, int rank, ncclConfig_t *config) {
    struct init given = plain_init(size, &id, rank, acmock_current_or_first());
    given.function = __func__;
    given.config = config;
    return init(comm, given, CALLER);
}

/* The first id names the communicator. The hub only sees that all ranks give the same others. */
ncclResult_t ncclCommInitRankScalable(ncclComm_t *comm, int size, int rank, int id_count, ncclUniqueId *ids, ncclConfig_t *config) {
    site where = CALLER;
    if (id_count <= 0 || id_count > size) {
        acmock_refuse(where, "%s: there are %d unique ids, want 1 to %d", __func__, id_count, size);
        return group_fail(ncclInvalidArgument);
    }
    if (ids == NULL) {
        acmock_report(where, "%s: there is no unique id", __func__);
        return group_fail(ncclInvalidArgument);
    }
    struct init given = plain_init(size, &ids[0], rank, acmock_current_or_first());
    given.function = __func__;
    given.request.id_hash = hash_of(&ids[1], (size_t)(id_count - 1) * sizeof *ids);
    given.config = config;
    return init(comm, given, where);
}

/* Without a list, ncclCommInitAll puts each rank on the device of its own number. */
static int gpu_of_rank(int rank, const int *ordinals) { return acmock_gpu_of(ordinals != NULL ? ordinals[rank] : rank); }

/* Returns -1 if there are ranks, and each has a device. */
static int first_rank_without_device(int count, const int *ordinals) {
    if (count <= 0) return 0;
    for (int rank = 0; rank < count; rank++)
        if (gpu_of_rank(rank, ordinals) < 0) return rank;
    return -1;
}

ncclResult_t ncclCommInitAll(ncclComm_t *comms, int count, const int *ordinals) {
    site where = CALLER;
    if (!is_given(comms, "the array for the communicators", __func__, where)) return ncclInvalidArgument;
    int unplaced = first_rank_without_device(count, ordinals);
    if (unplaced >= 0) {
        acmock_refuse(where, "%s: of %d ranks, rank %d has no device among the %d visible", __func__, count, unplaced, acmock_visible_count());
        return ncclInvalidArgument;
    }
    ncclUniqueId id;
    ncclResult_t result = new_id(&id, where);
    if (result != ncclSuccess) return result;
    group_start();
    for (int rank = 0; rank < count; rank++) {
        int gpu = gpu_of_rank(rank, ordinals);
        acmock_hold_for_runtime(acmock_primary_context(gpu));
        init(&comms[rank], plain_init(count, &id, rank, gpu), where);
    }
    return group_end(where);
}

ncclResult_t ncclCommGetUniqueId(ncclComm_t comm, ncclUniqueId *id) {
    site where = CALLER;
    ncclResult_t result = comm_check_ready(comm, __func__, where);
    if (result != ncclSuccess) return result;
    if (!is_given(id, "the pointer for the id", __func__, where)) return ncclInvalidArgument;
    return take_id(id, ASK(grow_id, where, .comm = comm->handle, .is_for_new_ranks = true));
}

/* Fills in a grow for a rank of the parent, which keeps its number and its GPU, and needs no id. */
static ncclResult_t grow_from(struct ncclComm *parent, int size, int rank, struct init *given, site where) {
    ncclResult_t result = comm_check_ready(parent, "ncclCommGrow", where);
    if (result != ncclSuccess) return result;
    if (rank != -1) {
        acmock_refuse(where, "ncclCommGrow: the rank is %d, and one that is in the communicator already must give -1", rank);
        return ncclInvalidArgument;
    }
    ncclUniqueId id;
    result = take_id(&id, ASK(grow_id, where, .comm = parent->handle));
    *given = plain_init(size, &id, parent->rank, parent->gpu);
    given->settings = parent->settings;
    return result;
}

ncclResult_t ncclCommGrow(ncclComm_t comm, int size, const ncclUniqueId *id, int rank, ncclComm_t *output, ncclConfig_t *config) {
    site where = CALLER;
    if (!is_given(output, "the pointer for the new communicator", __func__, where)) return ncclInvalidArgument;
    int least = comm != NULL ? comm->size + 1 : 1;
    if (size < least) {
        acmock_refuse(where, "%s: the new size is %d, want at least %d", __func__, size, least);
        return ncclInvalidArgument;
    }
    *output = NULL;
    struct init given;
    if (comm != NULL) {
        ncclResult_t result = grow_from(comm, size, rank, &given, where);
        if (result != ncclSuccess) return group_fail(result);
    } else {
        if (!is_given(id, "a new rank's unique id", __func__, where)) return group_fail(ncclInvalidArgument);
        given = plain_init(size, id, rank, acmock_current_or_first());
    }
    given.function = __func__;
    given.config = config;
    return success_if_in_progress(init(output, given, where));
}
