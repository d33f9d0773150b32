/* Programs that lose a rank and recover, after "Error handling" and "Fault Tolerance" in NCCL's guide. */
#include "job.h"

static void start_afresh(int size) {
    ncclComm_t comm = join(1, size);
    expect_sum(comm, (1 << size) - 1);
    CHECK(ncclCommDestroy(comm));
}

/* Rank 2 dies after one sum, and the others find out in the next. */
static void lose_last_rank(ncclComm_t comm) {
    expect_sum(comm, 07);
    if (rank == 2) raise(SIGKILL);
    start_sum(comm);
    EXPECT(poll_stream(comm), ncclRemoteError);
}

static void killed_rank(void) {
    ncclComm_t comm = join_nonblocking(0, RANKS);
    lose_last_rank(comm);
    CHECK(ncclCommAbort(comm));
    CHECK(cudaStreamQuery(stream));
    CHECK(cudaDeviceSynchronize());
    start_afresh(2);
}

static void sync_on_killed_rank(void) {
    ncclComm_t comm = join(0, RANKS);
    if (rank == 2) raise(SIGKILL);
    start_sum(comm);
    if (wrong) cudaStreamSynchronize(stream); /* @sync_on_killed_rank */
    else EXPECT(poll_stream(comm), ncclRemoteError);
    CHECK(ncclCommAbort(comm));
}

static void destroy_after_error(void) {
    ncclComm_t comm = join(0, RANKS);
    lose_last_rank(comm);
    EXPECT(ncclAllReduce(data, data, COUNT, ncclInt, ncclSum, comm, stream), ncclRemoteError);
    if (odd) ncclCommDestroy(comm); /* @destroy_after_error */
    CHECK(ncclCommAbort(comm));
}

static void shrink_after_error(void) {
    ncclComm_t comm = join_nonblocking(0, RANKS), smaller;
    lose_last_rank(comm);
    CHECK(ncclCommShrink(comm, (int[]){2}, 1, &smaller, NULL, NCCL_SHRINK_ABORT));
    CHECK(settle(comm));
    expect_sum(smaller, 03);
    CHECK(ncclCommDestroy(smaller));
    CHECK(ncclCommDestroy(comm));
}

/* Rank 1's recv completes, and its send in the same group never can. */
static void shrink_after_half_a_ring(void) {
    ncclComm_t comm = join(0, RANKS), smaller;
    meet(RANKS);
    if (rank == 2) raise(SIGKILL);
    CHECK(ncclGroupStart());
    CHECK(ncclSend(data, 1, ncclInt, rank + 1, comm, stream));
    CHECK(ncclRecv(data + 1, 1, ncclInt, (rank + 2) % RANKS, comm, stream));
    CHECK(ncclGroupEnd());
    EXPECT(poll_stream(comm), ncclRemoteError);
    meet(RANKS + 2);
    CHECK(ncclCommShrink(comm, (int[]){2}, 1, &smaller, NULL, NCCL_SHRINK_ABORT));
    CHECK(cudaStreamSynchronize(stream));
    expect_sum(smaller, 03);
    CHECK(ncclCommDestroy(smaller));
    CHECK(ncclCommDestroy(comm));
}

/* The rank that hangs is killed only when the others have gone on without it. */
static void straggler_killed_later(void) {
    ncclComm_t comm = join(0, RANKS);
    if (rank != 2) {
        start_sum(comm);
        CHECK(ncclCommAbort(comm));
    }
    meet(RANKS);
    if (rank == 2) raise(SIGKILL);
    start_afresh(2);
}

/* The rank that is left out never made the call, and wakes only after the others have gone on. */
static void shrink_around_straggler(void) {
    ncclComm_t comm = join(0, RANKS), smaller;
    if (rank != 1) {
        start_sum(comm);
        CHECK(ncclCommShrink(comm, (int[]){1}, 1, &smaller, NULL, NCCL_SHRINK_ABORT));
        expect_sum(smaller, 05);
        CHECK(ncclCommDestroy(smaller));
    }
    meet(RANKS);
    CHECK(ncclCommDestroy(comm));
}

/* The same, but it is the straggler that makes a call, which the others never will. */
static void shrink_before_straggler(void) {
    ncclComm_t comm = join(0, RANKS), smaller;
    if (rank != 1) {
        CHECK(ncclCommShrink(comm, (int[]){1}, 1, &smaller, NULL, NCCL_SHRINK_ABORT));
        CHECK(ncclCommDestroy(smaller));
    }
    expect_sum(comm, 07); /* nothing was cut short, so the parent still works */
    if (rank != 1) {
        CHECK(ncclCommDestroy(comm));
        return;
    }
    start_sum(comm);
    EXPECT(poll_stream(comm), ncclRemoteError);
    CHECK(ncclCommAbort(comm));
}

static ncclResult_t (*watchdog_action)(ncclComm_t comm);

static void *watchdog(void *comm) {
    usleep(50000);
    CHECK(watchdog_action(comm));
    return NULL;
}

/* Rank 1 never makes the call. A thread of each rank ends it, while the first is in a sync. */
static void outwait_straggler(ncclComm_t comm, ncclResult_t (*action)(ncclComm_t comm)) {
    pthread_t thread;
    watchdog_action = action;
    if (rank != 1) start_sum(comm);
    CHECK(pthread_create(&thread, NULL, watchdog, comm));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(pthread_join(thread, NULL));
}

static void watchdog_aborts(void) {
    outwait_straggler(join_nonblocking(0, RANKS), ncclCommAbort);
    start_afresh(RANKS);
}

static ncclResult_t revoke_by_default(ncclComm_t comm) { return ncclCommRevoke(comm, NCCL_REVOKE_DEFAULT); }

static void watchdog_revokes(void) {
    ncclComm_t comm = join(0, RANKS), fresh;
    outwait_straggler(comm, revoke_by_default);
    EXPECT(ncclAllReduce(data, data, COUNT, ncclInt, ncclSum, comm, stream), ncclInvalidUsage);
    CHECK(ncclCommSplit(comm, 0, rank, &fresh, NULL));
    CHECK(ncclCommDestroy(comm));
    expect_sum(fresh, 07);
    CHECK(ncclCommDestroy(fresh));
}

static void call_after_revoke(void) {
    ncclComm_t comm = join_nonblocking(0, RANKS);
    EXPECT(revoke_by_default(comm), ncclInProgress);
    CHECK(settle(comm));
    if (odd) EXPECT(ncclAllReduce(data, data, COUNT, ncclInt, ncclSum, comm, stream), ncclInvalidUsage); /* @call_after_revoke */
    CHECK(ncclCommDestroy(comm));
}

static void finalize_after_revoke(void) {
    ncclComm_t comm = join(0, RANKS);
    CHECK(revoke_by_default(comm));
    if (odd) EXPECT(ncclCommFinalize(comm), ncclInvalidArgument); /* @finalize_after_revoke */
    CHECK(ncclCommDestroy(comm));
}

static void abort_an_init(void) {
    ncclComm_t comm;
    ncclUniqueId id = shared_id(0);
    if (rank != 1) {
        EXPECT(ncclCommInitRankConfig(&comm, RANKS, id, rank, nonblocking()), ncclInProgress);
        CHECK(ncclCommAbort(comm));
    }
    start_afresh(RANKS);
}

static void abort_a_split(void) {
    ncclComm_t comm = join_nonblocking(0, RANKS), child;
    if (rank != 1) CHECK(ncclCommSplit(comm, 0, rank, &child, NULL));
    CHECK(ncclCommAbort(comm));
    start_afresh(RANKS);
}

/* Rank 1 comes after the others have aborted, and no rank ever looks at a result. */
static void differ_then_abort(void) {
    ncclComm_t comm = join(0, RANKS);
    if (rank == 1) meet(RANKS);
    ncclAllReduce(data, data, COUNT - odd, ncclInt, ncclSum, comm, stream); /* @differ_then_abort */
    ncclCommAbort(comm);
    if (rank != 1) meet(0);
}

static void skip_then_abort(void) {
    ncclComm_t comm = join(0, RANKS);
    if (!odd) start_sum(comm);
    cudaStreamSynchronize(stream);
    ncclCommAbort(comm); /* @skip_then_abort */
}

/* To the hub, an _exit looks like a kill. No rank recovers from this one, so it is judged as an exit. */
static void leak_then_vanish(void) {
    ncclComm_t comm = join(0, RANKS); /* and rank 1 goes while the others are still in it */
    expect_sum(comm, 07);
    if (odd) {
        meet(0);
        _exit(0);
    }
    meet(RANKS);
    CHECK(ncclCommDestroy(comm));
}

/* In the first generation rank 2 dies, and the others fail without releasing anything. */
static void restarted_job(void) {
    ncclComm_t comm = join(shared->generation, RANKS);
    if (shared->generation == 0) {
        lose_last_rank(comm);
        if (rank == 0) CHECK(ncclCommAbort(comm));
        exit(1);
    }
    expect_sum(comm, 07);
    CHECK(ncclCommDestroy(comm));
}

static int run_twice(void (*play)(void)) {
    run_ranks(play);
    shared->generation++;
    return run_ranks(play);
}

/* The rest are for --mock-fault, which strikes the second call of rank 2.
 * The mock ends wrong syncs in no fixed order, so the ranks cannot count on each other to start afresh after those. */

static void injected_error(void) {
    ncclComm_t comm = join(0, RANKS);
    expect_sum(comm, 07);
    start_sum(comm);
    if (wrong) cudaStreamSynchronize(stream); /* @injected_error */
    else EXPECT(poll_stream(comm), ncclRemoteError);
    CHECK(ncclCommAbort(comm));
    if (rank != 2 && !wrong) start_afresh(2);
}

static void injected_stall(void) {
    ncclComm_t comm = join(0, RANKS);
    expect_sum(comm, 07);
    start_sum(comm);
    meet(RANKS);
    EXPECT(cudaStreamQuery(stream), cudaErrorNotReady);
    CHECK(settle(comm));
    meet(2 * RANKS);
    if (wrong) cudaStreamSynchronize(stream); /* @injected_stall */
    CHECK(ncclCommAbort(comm));
    if (!wrong) start_afresh(RANKS);
}

static void *abort_on_error(void *comm) {
    while (settle(comm) == ncclSuccess) nap();
    CHECK(ncclCommAbort(comm));
    return NULL;
}

/* The second call is the graph's second launch. Later launches follow the async error and the watchdog's abort, which waits for the graph. */
static void injected_into_graph(void) {
    ncclComm_t comm = join(0, RANKS);
    cudaGraph_t graph;
    cudaGraphExec_t step;
    pthread_t thread;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    start_sum(comm);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&step, graph, 0));
    CHECK(cudaGraphLaunch(step, stream));
    CHECK(cudaStreamSynchronize(stream));
    meet(RANKS);
    CHECK(cudaGraphLaunch(step, stream));
    if (rank == 0) {
        EXPECT(poll_stream(comm), ncclRemoteError);
        CHECK(cudaGraphLaunch(step, stream));
    }
    CHECK(pthread_create(&thread, NULL, abort_on_error, comm));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaGraphLaunch(step, stream));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaGraphExecDestroy(step));
    CHECK(cudaGraphDestroy(graph));
    CHECK(pthread_join(thread, NULL));
}

static void injected_pause(void) {
    ncclComm_t comm = join(0, RANKS);
    for (int step = 0; step < 3; step++) expect_sum(comm, 07);
    CHECK(ncclCommDestroy(comm));
}

SCENARIOS(SCENARIO(killed_rank), SCENARIO(sync_on_killed_rank), SCENARIO(destroy_after_error), SCENARIO(shrink_after_error),
          SCENARIO(shrink_after_half_a_ring), SCENARIO(straggler_killed_later),
          SCENARIO(shrink_around_straggler), SCENARIO(watchdog_aborts), SCENARIO(watchdog_revokes), SCENARIO(call_after_revoke),
          SCENARIO(finalize_after_revoke), SCENARIO(abort_an_init), SCENARIO(abort_a_split), SCENARIO(differ_then_abort),
          SCENARIO(skip_then_abort), SCENARIO(leak_then_vanish), {"restarted_job", restarted_job, run_twice},
          SCENARIO(shrink_before_straggler), SCENARIO(injected_error), SCENARIO(injected_stall), SCENARIO(injected_pause),
          SCENARIO(injected_into_graph))
