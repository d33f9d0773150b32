/* What graphUsageMode allows. */
#include "../memory/memory.h"

/* Returns another communicator of all the ranks, which an init has made. */
static ncclComm_t with_graph_usage(const struct rank *r, int mode) {
    ncclUniqueId id;
    ncclComm_t comm;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.graphUsageMode = mode;
    if (r->number == 0) CHECK(ncclGetUniqueId(&id) || cudaMemcpyAsync(r->recv, &id, sizeof id, cudaMemcpyHostToDevice, r->stream));
    CHECK(ncclBcast(r->recv, sizeof id, ncclChar, 0, r->comm, r->stream));
    CHECK(cudaMemcpyAsync(&id, r->recv, sizeof id, cudaMemcpyDeviceToHost, r->stream) || cudaStreamSynchronize(r->stream));
    CHECK(ncclCommInitRankConfig(&comm, RANKS, id, r->number, &config));
    return comm;
}

/* want: ^rank 1: all-reduce.* at @1: it is captured, and the communicator .* has graphUsageMode=0 */
CASE(mode_0_allows_no_capture) {
    ncclComm_t comm = with_graph_usage(r, r->odd ? 0 : 1);
    begin_capture(r);
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, comm, r->stream)); /* @1 */
    CHECK(cudaGraphExecDestroy(end_capture(r)) || ncclCommDestroy(comm));
}

/* want: ^rank 1: all-reduce.* at @2: it is not captured, the graph with all-reduce.* at @1 .* has not been synced */
CASE(mode_1_needs_a_sync_after_a_graph) {
    ncclComm_t comm = with_graph_usage(r, r->number == 2 ? 2 : 1);
    begin_capture(r);
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, comm, r->stream)); /* @1 */
    cudaGraphExec_t exec = end_capture(r);
    CHECK(cudaGraphLaunch(exec, r->stream) || cudaGraphLaunch(exec, r->stream));
    if (!r->odd && r->number != 2) CHECK(cudaStreamSynchronize(r->stream));
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, comm, r->stream)); /* @2 */
    CHECK(cudaGraphLaunch(exec, r->stream));
    expect_sum(r, r->recv);
    CHECK(cudaGraphExecDestroy(exec) || ncclCommDestroy(comm));
}

/* want: ^rank 1: all-reduce.* at @1 \(launched at @2\): its graph does not wait for the one with all-reduce */
CASE(mode_1_needs_graphs_in_order) {
    ncclComm_t comm = with_graph_usage(r, 1);
    cudaStream_t side = new_stream();
    cudaGraphExec_t execs[2];
    for (int i = 0; i < 2; i++) {
        begin_capture(r);
        CHECK(ncclAllReduce(r->send, r->recv + i * COUNT, COUNT, ncclInt, ncclSum, comm, r->stream)); /* @1 */
        execs[i] = end_capture(r);
    }
    CHECK(cudaGraphLaunch(execs[0], r->stream));
    if (!r->odd) follow(side, r->stream);
    CHECK(cudaGraphLaunch(execs[1], side)); /* @2 */
    CHECK(cudaStreamSynchronize(side) || cudaStreamSynchronize(r->stream) || cudaStreamDestroy(side));
    CHECK(cudaGraphExecDestroy(execs[0]) || cudaGraphExecDestroy(execs[1]) || ncclCommDestroy(comm));
}
