/* Groups and streams, after usage/groups.rst and usage/streams.rst of NCCL's guide. */
#include "cases.h"

CASE(aggregated_and_nested) {
    CHECK(ncclGroupStart());
    CHECK(ncclBroadcast(r->send, r->recv, COUNT, ncclInt, 1, r->comm, r->stream));
    for (int layer = 1; layer < RANKS; layer++) {
        CHECK(ncclGroupStart());
        CHECK(all_reduce(r, r->send, r->recv + layer * COUNT));
        CHECK(ncclGroupEnd());
    }
    CHECK(ncclGroupEnd());
    expect(r, r->recv, 1, 1);
    expect_sum(r, r->recv + 2 * COUNT);
}

/* want: ^rank 1: all-reduce.* at @2: all-reduce.* at @1 writes its send buffer on another stream */
CASE(only_one_communicator_orders_its_streams) {
    ncclComm_t other = duplicate(r, true);
    cudaStream_t second = new_stream();
    CHECK(ncclAllReduce(r->send, r->send, COUNT, ncclInt, ncclSum, r->comm, second)); /* @1 */
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->odd ? other : r->comm, r->stream)); /* @2 */
    expect(r, r->recv, RANKS * SUM, RANKS * RANKS);
    expect_sum(r, r->send); /* the sync of the later call has proved the earlier one */
    CHECK(cudaStreamDestroy(second));
    CHECK(ncclCommDestroy(other));
}

/* want: ^rank 1: read at .*: all-reduce.* at @1 writes these bytes, and its stream has not been synced */
CASE(a_sync_proves_no_later_call) {
    cudaStream_t second = new_stream();
    CHECK(all_reduce(r, r->send, r->recv));
    CHECK(ncclAllReduce(r->send, r->recv + COUNT, COUNT, ncclInt, ncclSum, r->comm, second)); /* @1 */
    if (!r->odd) CHECK(cudaStreamSynchronize(second));
    expect_sum(r, r->recv + COUNT);
    CHECK(cudaStreamDestroy(second));
}

/* want: ^rank 1: all-reduce.* at @2: fill.* at @1 writes its send buffer on another stream */
CASE(a_group_joins_its_streams) {
    cudaStream_t second = new_stream();
    CHECK(cudaMemsetAsync(r->send, 1, BYTES, second)); /* @1 */
    CHECK(ncclGroupStart());
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @2 */
    CHECK(ncclBcast(r->recv + COUNT, COUNT, ncclInt, 0, r->comm, r->odd ? r->stream : second));
    CHECK(ncclGroupEnd());
    expect(r, r->recv, RANKS * 0x01010101, 0);
    CHECK(cudaStreamDestroy(second));
}

/* want: ^deadlock: the ranks' groups take two communicators in opposite orders\n.*\n.*rank \d .*@1 */
CASE(communicators_in_one_order) {
    ncclComm_t comms[] = {r->comm, duplicate(r, true)};
    CHECK(ncclGroupStart());
    for (int i = 0; i < 2; i++) CHECK(ncclAllReduce(r->send, r->recv + i * COUNT, COUNT, ncclInt, ncclSum, comms[i ^ r->odd], r->stream)); /* @1 */
    CHECK(ncclGroupEnd());
    expect_sum(r, r->recv + COUNT);
    CHECK(ncclCommDestroy(comms[1]));
}

/* want: the count differs\n.*ranks 0,2 .*@1\n.*rank 1 .*@1 */
CASE(calls_in_one_order) {
    CHECK(ncclGroupStart());
    for (int i = 0; i < 2; i++) CHECK(ncclBcast(r->recv + i * COUNT, COUNT - (i ^ r->odd), ncclInt, 0, r->comm, r->stream)); /* @1 */
    CHECK(ncclGroupEnd());
}

/* want: ^rank 1: a group cannot hold both calls and the init of a communicator at @1, at @2 */
/* result: 5 */
CASE(init_apart_from_calls) {
    ncclUniqueId own;
    ncclComm_t alone;
    CHECK(ncclGetUniqueId(&own));
    if (r->odd) CHECK(ncclGroupStart());
    CHECK(ncclCommInitRank(&alone, 1, own, 0)); /* @1 */
    CHECK(ncclBcast(r->recv, COUNT, ncclInt, 0, r->comm, r->stream)); /* @2 */
    if (r->odd) CHECK(ncclGroupEnd());
    CHECK(ncclCommDestroy(alone));
}

/* want: ^rank 1: read at @2: all-reduce.* at @1 writes these bytes, and is not launched until ncclGroupEnd */
CASE(read_in_an_open_group) {
    int first;
    CHECK(ncclGroupStart());
    CHECK(ncclAllReduce(r->send, r->send, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    if (!r->odd) CHECK(ncclGroupEnd());
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(&first, r->send, sizeof first, cudaMemcpyDeviceToHost)); /* @2 */
    CHECK(first != SUM);
}

/* want: ^rank 1: copy at @2: recv.* at @1 writes these bytes, and is not launched until ncclGroupEnd */
CASE(consumer_in_an_open_group) {
    CHECK(ncclGroupStart());
    CHECK(ncclSend(r->send, COUNT, ncclInt, next(r), r->comm, r->stream));
    CHECK(ncclRecv(r->recv, COUNT, ncclInt, previous(r), r->comm, r->stream)); /* @1 */
    if (!r->odd) CHECK(ncclGroupEnd());
    CHECK(cudaMemcpyAsync(r->recv + COUNT, r->recv, BYTES, cudaMemcpyDeviceToDevice, r->stream)); /* @2 */
    expect(r, r->recv + COUNT, previous(r), 1);
}

CASE(producers_in_an_open_group) {
    CHECK(ncclGroupStart());
    CHECK(all_reduce(r, r->recv, r->recv));
    CHECK(all_reduce(r, r->recv + COUNT, r->recv + 2 * COUNT));
    expect(r, ramp(r->recv, COUNT, r->number), r->number, 1);
    CHECK(cudaMemcpyAsync(r->recv + COUNT, r->send, BYTES, cudaMemcpyDeviceToDevice, r->stream));
    expect(r, r->recv + COUNT, r->number, 1);
    CHECK(ncclGroupEnd());
    expect_sum(r, r->recv);
    expect_sum(r, r->recv + 2 * COUNT);
}

/* want: ^rank 1: ncclGroupSimulateEnd: the info was not initialized.*, at @1 */
/* result: 4 */
CASE(a_simulated_group_runs_nothing) {
    ncclSimInfo_t infos[] = {NCCL_SIM_INFO_INITIALIZER, NCCL_SIM_INFO_INITIALIZER};
    if (r->odd) infos[0].magic = 0;
    for (int i = 0; i < 2; i++) {
        CHECK(ncclGroupStart());
        CHECK(ncclAllReduce(r->send, r->recv, i == 0 ? 1 : COUNT, ncclInt, ncclSum, r->comm, r->stream));
        CHECK(ncclGroupSimulateEnd(&infos[i])); /* @1 */
    }
    CHECK(infos[0].estimatedTime <= 0 || infos[1].estimatedTime <= infos[0].estimatedTime);
    expect(r, r->recv, -7, 1);
}
