/* Launches on a communicator that does not block, after "Nonblocking Group Operation" in usage/groups.rst of NCCL's guide. */
#include "cases.h"

static ncclComm_t launch(const struct rank *r) {
    ncclComm_t comm = duplicate(r, false);
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, comm, r->stream) != ncclInProgress);
    return comm;
}

static void finish(const struct rank *r, ncclComm_t comm) {
    CHECK(settle(comm, ncclInProgress));
    expect_sum(r, r->recv);
    CHECK(ncclCommDestroy(comm));
}

static void query_until_done(cudaStream_t stream) {
    cudaError_t state = cudaErrorNotReady;
    while (state == cudaErrorNotReady) state = cudaStreamQuery(stream);
    CHECK(state);
}

/* want: ^rank 1: sync at @1: all-reduce.* at in_progress.c:6 may not be on the stream yet */
CASE(sync_in_progress) {
    ncclComm_t comm = launch(r);
    if (!r->odd) CHECK(settle(comm, ncclInProgress));
    CHECK(cudaStreamSynchronize(r->stream)); /* @1 */
    finish(r, comm);
}

/* want: ^rank 1: sync at @1: all-reduce.* may not be on the stream yet */
CASE(device_sync_in_progress) {
    ncclComm_t comm = launch(r);
    CHECK(cudaStreamSynchronize(NULL));
    if (!r->odd) CHECK(settle(comm, ncclInProgress));
    CHECK(cudaDeviceSynchronize()); /* @1 */
    finish(r, comm);
}

static void do_nothing(void *argument) { (void)argument; }

/* want: ^rank 1: host function at @1: all-reduce.* may not be on the stream yet */
CASE(host_function_in_progress) {
    ncclComm_t comm = launch(r);
    if (!r->odd) CHECK(settle(comm, ncclInProgress));
    CHECK(cudaLaunchHostFunc(r->stream, do_nothing, NULL)); /* @1 */
    finish(r, comm);
}

/* want: ^rank 1: record at @1: all-reduce.* may not be on the stream yet */
CASE(record_in_progress) {
    cudaEvent_t done;
    CHECK(cudaEventCreate(&done));
    ncclComm_t comm = launch(r);
    if (!r->odd) CHECK(settle(comm, ncclInProgress));
    CHECK(cudaEventRecord(done, r->stream)); /* @1 */
    finish(r, comm);
    CHECK(cudaEventDestroy(done));
}

/* want: ^rank 1: fill.* at @1: all-reduce.*, whose launch is still in progress, reads its buffer: first poll */
CASE(reuse_in_progress) {
    ncclComm_t comm = launch(r);
    CHECK(cudaMemsetAsync(r->recv + COUNT, 0, BYTES, r->stream));
    if (!r->odd) CHECK(settle(comm, ncclInProgress));
    CHECK(cudaMemsetAsync(r->send, 0, BYTES, r->stream)); /* @1 */
    finish(r, comm);
}

/* want: ^rank 1: read at @1: all-reduce.*, whose launch is still in progress, writes these bytes */
CASE(read_in_progress) {
    int first;
    ncclComm_t comm = launch(r);
    if (!r->odd) CHECK(settle(comm, ncclInProgress));
    query_until_done(r->stream);
    CHECK(cudaMemcpy(&first, r->recv, sizeof first, cudaMemcpyDeviceToHost)); /* @1 */
    finish(r, comm);
}

/* want: ^rank 1: read at @1: all-reduce.* writes these bytes, and its stream has not been synced */
CASE(an_early_query_proves_nothing) {
    int first;
    ncclComm_t comm = launch(r);
    query_until_done(r->stream);
    CHECK(settle(comm, ncclInProgress));
    if (!r->odd) query_until_done(r->stream);
    CHECK(cudaMemcpy(&first, r->recv, sizeof first, cudaMemcpyDeviceToHost)); /* @1 */
    finish(r, comm);
}

static void *poll_until_launched(void *comm) {
    CHECK(settle(comm, ncclInProgress));
    return NULL;
}

CASE(another_thread_polls) {
    pthread_t poller;
    ncclComm_t comm = launch(r);
    CHECK(pthread_create(&poller, NULL, poll_until_launched, comm));
    CHECK(pthread_join(poller, NULL));
    expect_sum(r, r->recv);
    CHECK(ncclCommDestroy(comm));
}

CASE(an_abort_ends_the_launch) {
    CHECK(ncclCommAbort(launch(r)));
    CHECK(cudaStreamSynchronize(r->stream));
}

CASE(windows_without_blocking) {
    ncclComm_t comm = duplicate(r, false);
    struct window window = open_window(comm, NCCL_WIN_COLL_SYMMETRIC);
    CHECK(settle(comm, ncclSuccess));
    ramp(window.data, COUNT, r->number);
    CHECK(settle(comm, ncclPutSignal(window.data, COUNT, ncclInt, next(r), window.handle, PAGE, 0, 0, 0, comm, r->stream)));
    CHECK(settle(comm, ncclWaitSignal(1, &(ncclWaitSignalDesc_t){.opCnt = 1, .peer = previous(r)}, comm, r->stream)));
    expect(r, window.data + PAGE / sizeof(int), previous(r), 1);
    close_window(comm, window);
    CHECK(ncclCommDestroy(comm));
}
