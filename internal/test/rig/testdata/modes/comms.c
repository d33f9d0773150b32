/* The modes that differ in their communicators. */
#include "modes.h"

static float *new_memory(void) {
    void *memory;
    CHECK(cudaMalloc(&memory, bytes_for_calls()));
    return memory;
}

static ncclComm_t copy_of(ncclComm_t parent, ncclConfig_t *config) {
    ncclComm_t child;
    CHECK(await(ncclCommSplit(parent, 0, rank, &child, config), parent));
    return child;
}

static void sum_on_both_in_one_group(ncclComm_t first, ncclComm_t second, float *memory) {
    fill(memory, 2 * count, 1);
    CHECK(ncclGroupStart());
    CHECK(ncclAllReduce(memory, memory, count, ncclFloat, ncclSum, first, stream));
    CHECK(ncclAllReduce(memory + count, memory + count, count, ncclFloat, ncclSum, second, stream));
    CHECK(await(ncclGroupEnd(), first));
    CHECK(await(ncclSuccess, second));
    expect(memory, 2 * count, (float)ranks, "the all-reduces of one group");
}

void shared_split(void) {
    ncclConfig_t sharing = non_blocking(), narrow = non_blocking();
    sharing.splitShare = 1;
    narrow.minCTAs = 1;
    narrow.maxCTAs = 2;
    float *memory = new_memory();
    ncclComm_t parent = connect_all(sharing);
    ncclComm_t heir = copy_of(parent, NULL);
    ncclComm_t narrower = copy_of(parent, &narrow);
    call_alone(narrower, memory);
    call_alone(parent, memory);
    sum_on_both_in_one_group(parent, heir, memory);
    disconnect(parent);
    call_in_every_way(heir, memory);
    disconnect(heir);
    disconnect(narrower);
    CHECK(cudaFree(memory));
}

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 27, 0)

void shrink(void) {
    float *memory = new_memory();
    ncclComm_t parent = connect_all(non_blocking()), child;
    call_alone(parent, memory);
    int excluded = 0;
    if (rank != excluded) {
        CHECK(await(ncclCommShrink(parent, &excluded, 1, &child, NULL, NCCL_SHRINK_DEFAULT), parent));
        fill(memory, count, 1);
        CHECK(await(ncclAllReduce(memory, memory, count, ncclFloat, ncclSum, child, stream), child));
        expect(memory, count, (float)(ranks - 1), "the child's all-reduce");
    }
    call_alone(parent, memory);
    if (rank != excluded) disconnect(child);
    disconnect(parent);
    CHECK(cudaFree(memory));
}

#endif

/* The last process has the last two ranks. */
void two_in_a_process(void) {
    int locals = rank == ranks - 2 ? 2 : 1;
    ncclUniqueId id = shared_id();
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    ncclComm_t comms[2];
    float *memories[2];
    CHECK(ncclGroupStart());
    for (int i = 0; i < locals; i++) {
        CHECK(cudaSetDevice(rank + i));
        CHECK(ncclCommInitRankConfig(&comms[i], ranks, id, rank + i, &config));
    }
    CHECK(ncclGroupEnd());

    for (int i = 0; i < locals; i++) {
        CHECK(cudaSetDevice(rank + i));
        memories[i] = new_memory();
        fill(memories[i], count, 1);
    }
    CHECK(ncclGroupStart());
    for (int i = 0; i < locals; i++) {
        CHECK(ncclAllReduce(memories[i], memories[i] + count, count, ncclFloat, ncclSum, comms[i], NULL));
        CHECK(ncclSend(memories[i], count, ncclFloat, (rank + i + 1) % ranks, comms[i], NULL));
        CHECK(ncclRecv(memories[i] + 2 * count, count, ncclFloat, (rank + i + ranks - 1) % ranks, comms[i], NULL));
    }
    CHECK(ncclGroupEnd());
    for (int i = 0; i < locals; i++) {
        CHECK(cudaSetDevice(rank + i));
        expect(memories[i] + count, count, (float)ranks, "the all-reduce");
        expect(memories[i] + 2 * count, count, 1, "the recv");
        CHECK(cudaFree(memories[i]));
    }

    CHECK(ncclGroupStart());
    for (int i = 0; i < locals; i++) CHECK(ncclCommFinalize(comms[i]));
    CHECK(ncclGroupEnd());
    for (int i = 0; i < locals; i++) CHECK(ncclCommDestroy(comms[i]));
}
