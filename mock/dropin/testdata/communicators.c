/* Programs that make, change and end communicators, after "Creating a Communicator" and "Thread Safety" in NCCL's guide. */
#include "job.h"

static void finalize_then_destroy(void) {
    ncclComm_t comm = join_nonblocking(0, RANKS);
    start_sum(comm);
    EXPECT(ncclCommFinalize(comm), ncclInProgress);
    if (odd) EXPECT(ncclCommDestroy(comm), ncclInvalidArgument); /* @finalize_then_destroy */
    CHECK(settle(comm));
    CHECK(ncclCommDestroy(comm));
}

static void scalable_init(void) {
    ncclComm_t comm;
    ncclUniqueId ids[] = {shared_id(0), shared_id(1), shared_id(2)};
    if (odd) ids[1] = ids[2];
    CHECK(ncclCommInitRankScalable(&comm, RANKS, rank, 2, ids, NULL)); /* @scalable_init */
    expect_sum(comm, 07);
    CHECK(ncclCommDestroy(comm));
}

static void several_communicators(void) {
    ncclComm_t first = join(0, RANKS), second = join_nonblocking(1, RANKS);
    expect_sum(first, 07);
    expect_sum(second, 07);
    CHECK(ncclCommDestroy(second));
    CHECK(ncclCommDestroy(first));
}

static void split_when_quiet(void) {
    ncclComm_t comm = join(0, RANKS), pair;
    start_sum(comm);
    if (!odd) CHECK(cudaStreamSynchronize(stream));
    CHECK(ncclCommSplit(comm, rank < 2 ? 0 : NCCL_SPLIT_NOCOLOR, rank, &pair, NULL)); /* @split_when_quiet */
    if (pair != NULL) expect_sum(pair, 03);
    CHECK(ncclCommDestroy(pair));
    CHECK(ncclCommDestroy(comm));
}

static void expect_place(ncclComm_t comm, int wanted_rank, int wanted_size) {
    int place, size;
    CHECK(ncclCommUserRank(comm, &place));
    CHECK(ncclCommCount(comm, &size));
    EXPECT(place, wanted_rank);
    EXPECT(size, wanted_size);
}

/* The parent stays of use. */
static void shrink(void) {
    ncclComm_t comm = join(0, RANKS), smaller;
    if (odd) EXPECT(ncclCommShrink(comm, (int[]){1}, 1, &smaller, NULL, NCCL_SHRINK_DEFAULT), ncclInvalidArgument); /* @shrink */
    if (rank != 1) {
        CHECK(ncclCommShrink(comm, (int[]){1}, 1, &smaller, NULL, NCCL_SHRINK_DEFAULT));
        expect_place(smaller, rank / 2, 2);
        expect_sum(smaller, 05);
        CHECK(ncclCommDestroy(smaller));
    }
    expect_sum(comm, 07);
    CHECK(ncclCommDestroy(comm));
}

static void shrink_when_quiet(void) {
    ncclComm_t comm = join(0, RANKS), smaller = NULL;
    start_sum(comm);
    if (!odd) CHECK(cudaStreamSynchronize(stream));
    if (rank != 2) CHECK(ncclCommShrink(comm, (int[]){2}, 1, &smaller, NULL, NCCL_SHRINK_DEFAULT)); /* @shrink_when_quiet */
    CHECK(ncclCommDestroy(smaller));
    CHECK(ncclCommDestroy(comm));
}

static void shrink_side_by_side(void) {
    ncclComm_t comm = join(0, RANKS), smaller;
    int excluded[RANKS][2] = {{2}, {2}, {1, 0}};
    CHECK(ncclCommShrink(comm, excluded[rank], rank == 2 ? 2 : 1, &smaller, NULL, NCCL_SHRINK_DEFAULT));
    expect_sum(smaller, rank == 2 ? 04 : 03);
    CHECK(ncclCommDestroy(smaller));
    CHECK(ncclCommDestroy(comm));
}

static void shrink_needs_all(void) {
    ncclComm_t comm = join(0, RANKS), smaller = NULL;
    if (rank != 0 && !odd) CHECK(ncclCommShrink(comm, (int[]){0}, 1, &smaller, NULL, NCCL_SHRINK_DEFAULT)); /* @shrink_needs_all */
    CHECK(ncclCommDestroy(smaller));
    CHECK(ncclCommDestroy(comm));
}

/* Ranks 0 and 1 take rank 2 in. Rank 1 makes the id. */
static void grow_with(ncclConfig_t *config) {
    ncclComm_t comm = rank < 2 ? join(0, 2) : NULL, larger;
    if (rank == 1) {
        CHECK(ncclCommGetUniqueId(comm, &shared->ids[1]));
        shared->has_id[1] = true;
    }
    ncclUniqueId id = await_id(1);
    if (wrong && rank == 0) ncclCommGetUniqueId(comm, &id); /* @grow */
    CHECK(ncclCommGrow(comm, RANKS, rank == 0 ? NULL : &id, rank < 2 ? -1 : rank, &larger, config));
    CHECK(settle(larger));
    CHECK(ncclCommDestroy(comm));
    expect_place(larger, rank, RANKS);
    expect_sum(larger, 07);
    CHECK(ncclCommDestroy(larger));
}

static void grow(void) { grow_with(NULL); }
static void grow_nonblocking(void) { grow_with(nonblocking()); }

static void expect_suspended(ncclComm_t comm, int wanted) {
    uint64_t value;
    CHECK(settle(comm));
    CHECK(ncclCommMemStats(comm, ncclStatGpuMemSuspended, &value));
    EXPECT(value, wanted);
}

static void suspend(void) {
    ncclComm_t comm = join(0, RANKS);
    expect_sum(comm, 07);
    CHECK(ncclCommSuspend(comm, NCCL_SUSPEND_MEM));
    expect_suspended(comm, 1);
    if (odd) ncclAllReduce(data, data, COUNT, ncclInt, ncclSum, comm, stream); /* @suspend */
    CHECK(ncclCommResume(comm));
    expect_suspended(comm, 0);
    expect_sum(comm, 07);
    CHECK(ncclCommDestroy(comm));
}

static void suspend_needs_all(void) {
    ncclComm_t comm = join_nonblocking(0, RANKS);
    if (!odd) EXPECT(ncclCommSuspend(comm, NCCL_SUSPEND_MEM), ncclInProgress); /* @suspend_needs_all */
    expect_suspended(comm, !odd);
    CHECK(ncclCommDestroy(comm));
}

static void *sum_on_thread(void *comm) {
    CHECK(cudaSetDevice(rank));
    ncclAllReduce(data, data, COUNT, ncclInt, ncclSum, comm, stream);
    return NULL;
}

/* Threads may take turns at a communicator, but not while one has it in an open group. */
static void threads_take_turns(void) {
    ncclComm_t comm = join(0, RANKS);
    pthread_t thread;
    CHECK(ncclGroupStart());
    CHECK(ncclAllReduce(data, data, COUNT, ncclInt, ncclSum, comm, stream)); /* @threads_take_turns */
    if (!odd) CHECK(ncclGroupEnd());
    CHECK(pthread_create(&thread, NULL, sum_on_thread, comm));
    CHECK(pthread_join(thread, NULL));
    if (odd) _exit(GAVE_UP);
    CHECK(ncclCommDestroy(comm));
}

static void shared_gpu(void) {
    if (!wrong) setenv("NCCL_MULTI_RANK_GPU_ENABLE", "1", 1);
    ncclComm_t comm;
    CHECK(cudaSetDevice(rank / 2));
    CHECK(ncclCommInitRank(&comm, RANKS, shared_id(0), rank)); /* @shared_gpu */
    CHECK(ncclCommDestroy(comm));
}

/* As PyTorch does, it waits for the pointer to the child, and polls the parent only afterwards. */
static void split_without_polling(void) {
    ncclComm_t comm = join_nonblocking(0, RANKS), child;
    CHECK(ncclCommSplit(comm, 0, rank, &child, NULL));
    while (__atomic_load_n(&child, __ATOMIC_ACQUIRE) == NULL) nap();
    CHECK(settle(child));
    expect_sum(child, 07);
    CHECK(ncclCommDestroy(child));
    CHECK(settle(comm));
    CHECK(ncclCommDestroy(comm));
}

static void abort_one_that_shares(void) {
    ncclComm_t comm, child;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.splitShare = odd;
    CHECK(ncclCommInitRankConfig(&comm, RANKS, shared_id(0), rank, &config));
    CHECK(ncclCommSplit(comm, 0, rank, &child, NULL));
    CHECK(ncclCommAbort(child));
    CHECK(ncclAllReduce(data, data, COUNT, ncclInt, ncclSum, comm, stream)); /* @abort_one_that_shares */
    CHECK(ncclCommDestroy(comm));
}

static void suspend_when_quiet(void) {
    ncclComm_t comm = join(0, RANKS);
    start_sum(comm);
    if (!odd) CHECK(cudaStreamSynchronize(stream));
    CHECK(ncclCommSuspend(comm, NCCL_SUSPEND_MEM)); /* @suspend_when_quiet */
    CHECK(ncclCommResume(comm));
    CHECK(ncclCommDestroy(comm));
}

/* With NCCL_COMM_ID each rank makes the id itself, and may use it again. */
static void id_from_address(void) {
    ncclUniqueId id;
    CHECK(setenv("NCCL_COMM_ID", "127.0.0.1:23456", 1));
    CHECK(ncclGetUniqueId(&id));
    for (int round = 0; round < 2; round++) {
        ncclComm_t comm;
        CHECK(ncclCommInitRank(&comm, RANKS, id, rank));
        expect_sum(comm, 07);
        CHECK(ncclCommDestroy(comm));
    }
}

static atomic_bool is_watching;

static void *watch(void *comm) {
    ncclResult_t state;
    while (is_watching) CHECK(ncclCommGetAsyncError(comm, &state));
    return NULL;
}

/* A watchdog's poll may overlap the one by which the rank's own thread learns that the init is over. */
static void two_threads_poll(void) {
    for (int round = 0; round < 300; round++) {
        ncclUniqueId id;
        ncclComm_t comm;
        pthread_t watchdog;
        CHECK(ncclGetUniqueId(&id));
        EXPECT(ncclCommInitRankConfig(&comm, 1, id, 0, nonblocking()), ncclInProgress);
        is_watching = true;
        CHECK(pthread_create(&watchdog, NULL, watch, comm));
        CHECK(settle(comm));
        CHECK(ncclAllReduce(data, data, COUNT, ncclInt, ncclSum, comm, stream));
        is_watching = false;
        CHECK(pthread_join(watchdog, NULL));
        CHECK(ncclCommDestroy(comm));
    }
}

static void *open_groups(void *unused) {
    while (is_watching) CHECK(ncclGroupStart() || ncclGroupEnd());
    return unused;
}

/* Each new variable may move the environment, in which the mock looks for the name of a test. */
static void setenv_beside_calls(void) {
    pthread_t caller;
    is_watching = true;
    CHECK(pthread_create(&caller, NULL, open_groups, NULL));
    for (int number = 0; number < 500; number++) {
        char name[32];
        snprintf(name, sizeof name, "VARIABLE_%d", number);
        CHECK(setenv(name, "set", 1));
        sched_yield();
    }
    is_watching = false;
    CHECK(pthread_join(caller, NULL));
}

SCENARIOS(SCENARIO(finalize_then_destroy), SCENARIO(scalable_init), SCENARIO(several_communicators), SCENARIO(split_when_quiet),
          SCENARIO(shrink), SCENARIO(shrink_when_quiet), SCENARIO(shrink_side_by_side), SCENARIO(shrink_needs_all), SCENARIO(grow),
          SCENARIO(grow_nonblocking), SCENARIO(suspend), SCENARIO(suspend_needs_all), SCENARIO(threads_take_turns), SCENARIO(shared_gpu),
          SCENARIO(split_without_polling), SCENARIO(abort_one_that_shares), SCENARIO(suspend_when_quiet), SCENARIO(id_from_address),
          SCENARIO(two_threads_poll), SCENARIO(setenv_beside_calls))
