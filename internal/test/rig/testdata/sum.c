/* Usage: sum init-rank|non-blocking|init-all [GROUPS]
 *
 * One thread for each GPU sums over all ranks, and then over a split of them. Each prints its sums.
 * With GROUPS, it first launches that many long groups. */
#include <nccl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_RANKS = 8, COUNT = 1 << 20, CALLS_IN_GROUP = 100 };

static const char *how;
static int size, groups;
static ncclUniqueId id;
static ncclComm_t comms[MAX_RANKS];

static void check(int result, const char *call) {
    if (result == 0) return;
    printf("%s gave %d: %s\n", call, result, ncclGetLastError(NULL));
    exit(1);
}

#define CHECK(call) check(call, #call)

/* Waits until the communicator has done what gave the result. */
static ncclResult_t await(ncclResult_t result, const ncclComm_t *comm) {
    if (result != ncclSuccess && result != ncclInProgress) return result;
    CHECK(ncclCommGetAsyncError(*comm, &result));
    while (result == ncclInProgress) {
        usleep(1000);
        CHECK(ncclCommGetAsyncError(*comm, &result));
    }
    /* Before 2.27, NCCL clears this thread's group only in the next call on the same communicator. */
    int ranks;
    return result == ncclSuccess ? ncclCommCount(*comm, &ranks) : result;
}

static int sum(ncclComm_t comm, int value, int *buffer) {
    CHECK(cudaMemcpy(buffer, &value, sizeof value, cudaMemcpyHostToDevice));
    CHECK(await(ncclAllReduce(buffer, buffer, COUNT, ncclInt32, ncclSum, comm, NULL), &comm));
    CHECK(cudaMemcpy(&value, buffer, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

static void launch_long_group(ncclComm_t comm, int *buffer) {
    CHECK(ncclGroupStart());
    for (int i = 0; i < CALLS_IN_GROUP; i++) CHECK(ncclAllReduce(buffer + i, buffer + i, 1, ncclInt32, ncclSum, comm, NULL));
    CHECK(await(ncclGroupEnd(), &comm));
}

static void *run_rank(void *argument) {
    int rank = (int)(intptr_t)argument;
    CHECK(cudaSetDevice(rank));
    if (strcmp(how, "init-rank") == 0) CHECK(ncclCommInitRank(&comms[rank], size, id, rank));
    if (strcmp(how, "non-blocking") == 0) {
        ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
        config.blocking = 0;
        CHECK(await(ncclCommInitRankConfig(&comms[rank], size, id, rank, &config), &comms[rank]));
    }
    ncclComm_t world = comms[rank], half;
    void *buffer;
    CHECK(cudaMalloc(&buffer, COUNT * sizeof(int)));
    for (int i = 0; i < groups; i++) launch_long_group(world, buffer);

    int whole = sum(world, rank + 1, buffer);
    CHECK(await(ncclCommSplit(world, rank % 2, 0, &half, NULL), &world));
    printf("rank %d: %d in all, %d in its half\n", rank, whole, sum(half, rank + 1, buffer));

    CHECK(await(ncclCommFinalize(half), &half));
    CHECK(ncclCommDestroy(half));
    CHECK(ncclCommDestroy(world));
    CHECK(cudaFree(buffer));
    return NULL;
}

int main(int argc, char **argv) {
    how = argv[1];
    groups = argc > 2 ? atoi(argv[2]) : 0;
    int version;
    CHECK(ncclGetVersion(&version));
    printf("version %d\n", version);
    CHECK(cudaGetDeviceCount(&size));
    memset(&id, 0xff, sizeof id); /* An id on a program's stack may hold anything. */
    CHECK(strcmp(how, "init-all") == 0 ? ncclCommInitAll(comms, size, NULL) : ncclGetUniqueId(&id));

    pthread_t threads[MAX_RANKS];
    for (intptr_t rank = 0; rank < size; rank++) pthread_create(&threads[rank], NULL, run_rank, (void *)rank);
    for (int rank = 0; rank < size; rank++) pthread_join(threads[rank], NULL);
    return 0;
}
