/* want: ncclCommQueryProperties.*the properties were not set up with NCCL_COMM_PROPERTIES_INITIALIZER */
/* want: @1 */
#include "../ranks.h"

/* As in NCCL 2.31, up to the last field that is checked here. */
struct properties {
    size_t size;
    unsigned magic, version;
    int rank, ranks, ordinal, gpu;
    bool has_device_api, has_multimem;
    int gin_type, lsa_teams;
    bool has_one_sided_calls;
    int railed_gin_type;
    uint64_t hash;
    char rest[80];
};

ncclResult_t ncclCommQueryProperties(ncclComm_t comm, struct properties *properties);

static struct properties query(ncclComm_t comm, unsigned magic) {
    struct properties found = {.size = sizeof found, .magic = magic, .version = 23100, .has_device_api = true, .has_multimem = true};
    CHECK(ncclCommQueryProperties(comm, &found)); /* @1 */
    return found;
}

static void body(struct rank *r) {
    struct properties own = query(r->comm, r->odd ? 0 : NCCL_API_MAGIC);
    CHECK(own.rank != r->number || own.ranks != RANKS || own.has_device_api || own.has_multimem);

    /* The hash is that of the communicator, and not of the rank. */
    uint64_t hashes[RANKS];
    CHECK(cudaMemcpy(r->send, &own.hash, sizeof own.hash, cudaMemcpyHostToDevice));
    CHECK(ncclAllGather(r->send, r->recv, 1, ncclUint64, r->comm, r->stream));
    CHECK(cudaStreamSynchronize(r->stream));
    CHECK(cudaMemcpy(hashes, r->recv, sizeof hashes, cudaMemcpyDeviceToHost));
    for (int rank = 0; rank < RANKS; rank++) CHECK(hashes[rank] != own.hash);
    ncclComm_t child;
    CHECK(ncclCommSplit(r->comm, 0, 0, &child, NULL));
    CHECK(query(child, NCCL_API_MAGIC).hash == own.hash);
    CHECK(ncclCommDestroy(child));
}
