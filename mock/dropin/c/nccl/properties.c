/* The questions that belong to NCCL's device API, which a program asks on the host to choose its path. The answers are those for GPUs
 * of one host, with no device API. The types are those of NVIDIA's nccl_device/host.h, for which the mock has no header. */
#include <stdio.h>
#include <string.h>

#include "comm.h"
#include "errors.h"

/* A program's properties end with the last field of the release that it was built for. */
struct properties {
    size_t size;
    unsigned int magic, version;
    int rank, ranks, ordinal, gpu;
    bool has_device_api, has_multimem;
    /* In 2.29.3 and before, the type of GIN is one byte here. */
    uint8_t first_gin_type;

    /* Since 2.29.5. */
    int gin_type, lsa_teams;
    bool has_one_sided_calls;
    int railed_gin_type;

    /* Since 2.31. */
    uint64_t hash;
    int gin_min_stride, gin_connection_type;
    bool has_gin_type[64];
    size_t device_comm_bytes;

    /* Since 2.32. */
    bool has_cft, has_cft_multicast, has_counted_cft;
};

/* The size of an ncclDevComm_t. */
enum { DEVICE_COMM_BYTES = 248 };

/* NCCL takes only the releases that it knows to have existed. */
static bool is_known_release(unsigned int version) {
    static const struct { unsigned int first, last; } known[] = {{22902, 22903}, {22905, 22907}, {23000, 23007}, {23100, NCCL_VERSION_CODE}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (version >= known[i].first && version <= known[i].last) return true;
    return false;
}

static void describe(const struct ncclComm *comm, uint64_t hash, struct properties *properties) {
    properties->rank = comm->rank;
    properties->ranks = comm->size;
    properties->ordinal = acmock_ordinal_of(comm->gpu);
    properties->gpu = comm->gpu;
    properties->has_device_api = false;
    properties->has_multimem = false;
    if (properties->version < 22905) {
        properties->first_gin_type = 0;
        return;
    }
    properties->gin_type = 0;
    properties->lsa_teams = 1;
    properties->has_one_sided_calls = true;
    properties->railed_gin_type = 0;
    if (properties->version < 23100) return;
    properties->hash = hash;
    properties->gin_min_stride = comm->size;
    properties->gin_connection_type = 0;
    memset(properties->has_gin_type, 0, sizeof properties->has_gin_type);
    properties->device_comm_bytes = DEVICE_COMM_BYTES;
    if (properties->version < 23200) return;
    properties->has_cft = false;
    properties->has_cft_multicast = false;
    properties->has_counted_cft = false;
}

ncclResult_t ncclCommQueryProperties(ncclComm_t comm, struct properties *properties) {
    site where = CALLER;
    if (!is_given(properties, "the pointer for the properties", __func__, where)) return ncclInvalidArgument;
    ncclResult_t result = comm_check_ready(comm, __func__, where);
    if (result != ncclSuccess) return result;
    if (properties->magic != NCCL_API_MAGIC) {
        acmock_refuse(where, "%s: the properties were not set up with NCCL_COMM_PROPERTIES_INITIALIZER", __func__);
        return ncclInvalidUsage;
    }
    if (!is_known_release(properties->version)) {
        char feature[96];
        snprintf(feature, sizeof feature, "%s for a program that was built with NCCL %u", __func__, properties->version);
        acmock_unsupported(where, feature, "build it with the headers of NCCL 2.29.2 to 2.32.7");
        return ncclInvalidUsage;
    }
    struct reply reply = ASK(await_comm, where, .comm = comm->handle, .mode = MODE_POLL);
    if (reply.status == STATUS_OK) describe(comm, (uint64_t)reply.result.number, properties);
    return nccl_result(reply.status);
}

/* A team is the ranks that lie a stride apart. These functions have no result, so for a communicator that is not ready they give an empty team. */
struct team {
    int ranks, rank, stride;
};

static struct team whole_team(ncclComm_t comm, const char *function, site where) {
    if (comm_check_ready(comm, function, where) != ncclSuccess) return (struct team){0};
    return (struct team){.ranks = comm->size, .rank = comm->rank, .stride = 1};
}

struct team ncclTeamWorld(ncclComm_t comm) { return whole_team(comm, __func__, CALLER); }

/* The ranks that can reach each other's memory. */
struct team ncclTeamLsa(ncclComm_t comm) { return whole_team(comm, __func__, CALLER); }

/* The ranks that have this one's place on each host. */
struct team ncclTeamRail(ncclComm_t comm) {
    struct team whole = whole_team(comm, __func__, CALLER);
    if (whole.ranks == 0) return whole;
    return (struct team){.ranks = 1, .rank = 0, .stride = whole.ranks};
}

static int rank_in_whole(struct team whole, struct team team, int rank) {
    return whole.ranks > 0 ? whole.rank + (rank - team.rank) * team.stride : -1;
}

int ncclTeamRankToWorld(ncclComm_t comm, struct team team, int rank) { return rank_in_whole(whole_team(comm, __func__, CALLER), team, rank); }
int ncclTeamRankToLsa(ncclComm_t comm, struct team team, int rank) { return rank_in_whole(whole_team(comm, __func__, CALLER), team, rank); }
