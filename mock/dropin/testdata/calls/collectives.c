/* In-place forms, pointers, transfers, ops and configs, after usage/{inplace,data,p2p}.rst and api/{colls,ops}.rst of NCCL's guide. */
#include "cases.h"

/* want: ^rank 1 at @1: all-gather.*: the send and recv buffers overlap, and not in the in-place form */
/* result: 4 */
CASE(all_gather_in_place) {
    int *own = ramp(r->recv + r->number * COUNT, COUNT, r->number);
    CHECK(ncclAllGather(r->odd ? r->recv : own, r->recv, COUNT, ncclInt, r->comm, r->stream)); /* @1 */
    for (int from = 0; from < RANKS; from++) expect(r, r->recv + from * COUNT, from, 1);
}

/* want: ^rank 1 at @1: reduce-scatter.*: the send and recv buffers overlap */
CASE(reduce_scatter_in_place) {
    int *own = r->send + r->number * COUNT;
    CHECK(ncclReduceScatter(r->send, r->odd ? r->send : own, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    expect(r, own, SUM + RANKS * r->number * COUNT, RANKS);
}

/* want: ^rank 1 at @1: all-to-all.*: the send and recv buffers overlap.*\n.*--allow-overlap */
CASE(all_to_all_has_no_in_place_form) {
    int *recv = r->odd ? r->send : r->recv;
    CHECK(ncclAlltoAll(r->send, recv, COUNT, ncclInt, r->comm, r->stream)); /* @1 */
    for (int from = 0; from < RANKS; from++) expect(r, recv + from * COUNT, from + r->number * COUNT, 1);
}

/* want: ^rank 1: two calls of one group.*\n.*@1 reads\n.*@2 writes\n.*--allow-overlap */
CASE(neighbor_exchange) {
    int *recv = r->odd ? r->send : r->recv;
    CHECK(ncclGroupStart());
    CHECK(ncclSend(r->send, COUNT, ncclInt, next(r), r->comm, r->stream)); /* @1 */
    CHECK(ncclRecv(recv, COUNT, ncclInt, previous(r), r->comm, r->stream)); /* @2 */
    CHECK(ncclGroupEnd());
    expect(r, recv, previous(r), 1);
}

CASE(rooted_in_place_and_null_elsewhere) {
    bool is_root = r->number == 1;
    CHECK(ncclGather(r->send + is_root * COUNT, is_root ? r->send : NULL, COUNT, ncclInt, 1, r->comm, r->stream));
    CHECK(ncclScatter(is_root ? r->send : NULL, is_root ? r->send + COUNT : r->recv, COUNT, ncclInt, 1, r->comm, r->stream));
    if (!is_root) expect(r, r->recv, r->number, 1);
    CHECK(cudaStreamSynchronize(r->stream));
    CHECK(ncclReduce(ramp(r->send, COUNT, r->number), is_root ? r->send : NULL, COUNT, ncclInt, ncclSum, 1, r->comm, r->stream));
    CHECK(ncclBroadcast(is_root ? r->send : NULL, r->send, COUNT, ncclInt, 1, r->comm, r->stream));
    expect_sum(r, r->send);
}

CASE(pinned_and_managed_memory) {
    int *pinned, *managed;
    CHECK(cudaMallocHost((void **)&pinned, BYTES));
    CHECK(cudaMallocManaged((void **)&managed, BYTES, cudaMemAttachGlobal));
    for (int i = 0; i < COUNT; i++) pinned[i] = r->number + i;
    CHECK(all_reduce(r, pinned, managed));
    expect_sum(r, managed);
    CHECK(cudaFreeHost(pinned));
    CHECK(cudaFree(managed));
}

CASE(scatter_gather_and_all_to_all_by_transfers) {
    for (int pattern = 0; pattern < 3; pattern++) {
        CHECK(ncclGroupStart());
        for (int peer = 0; peer < RANKS; peer++) {
            bool from_root = r->number == 0, to_root = peer == 0;
            bool sends[] = {from_root, to_root, true}, recvs[] = {to_root, from_root, true};
            if (sends[pattern]) CHECK(ncclSend(r->send + peer * COUNT, COUNT, ncclInt, peer, r->comm, r->stream));
            if (recvs[pattern]) CHECK(ncclRecv(r->recv + peer * COUNT, COUNT, ncclInt, peer, r->comm, r->stream));
        }
        CHECK(ncclGroupEnd());
        int last = pattern == 2 || (pattern == 1 && r->number == 0) ? RANKS - 1 : 0;
        expect(r, r->recv + last * COUNT, last + r->number * COUNT, 1);
    }
}

CASE(transfers_with_one_peer_run_in_order) {
    CHECK(ncclGroupStart());
    for (int i = 0; i < 2; i++) {
        CHECK(ncclSend(r->send + i * COUNT, COUNT, ncclInt, next(r), r->comm, r->stream));
        CHECK(ncclRecv(r->recv, COUNT, ncclInt, previous(r), r->comm, r->stream));
    }
    CHECK(ncclGroupEnd());
    expect(r, r->recv, previous(r) + COUNT, 1);
}

/* With rank + 1 as each rank's scalar, element i of the result is WEIGHTED_FIRST + i * WEIGHTED_STEP. */
enum { WEIGHTED_FIRST = 0 * 1 + 1 * 2 + 2 * 3, WEIGHTED_STEP = 1 + 2 + 3 };

static ncclRedOp_t weight_by_rank(const struct rank *r, ncclComm_t comm) {
    ncclRedOp_t op;
    int scalar = r->number + 1;
    CHECK(ncclRedOpCreatePreMulSum(&op, &scalar, ncclInt, ncclScalarHostImmediate, comm));
    return op;
}

/* want: ^rank 1: ncclAllReduce: the reduction op was already destroyed at @1, at @2 */
/* result: 4 */
CASE(an_op_may_go_once_its_call_has_returned) {
    ncclRedOp_t op = weight_by_rank(r, r->comm);
    CHECK(ncclGroupStart());
    if (r->odd) CHECK(ncclRedOpDestroy(op, r->comm)); /* @1 */
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, op, r->comm, r->stream)); /* @2 */
    CHECK(ncclRedOpDestroy(op, r->comm));
    CHECK(ncclGroupEnd());
    expect(r, r->recv, WEIGHTED_FIRST, WEIGHTED_STEP);
}

/* want: ^rank 1: ncclReduce: the reduction op was created for another communicator at .*, at @1 */
/* result: 4 */
CASE(an_op_has_one_communicator) {
    ncclComm_t other = duplicate(r, true);
    ncclRedOp_t op = weight_by_rank(r, r->odd ? other : r->comm);
    CHECK(ncclReduce(r->send, r->recv, COUNT, ncclInt, op, 0, r->comm, r->stream)); /* @1 */
    if (r->number == 0) expect(r, r->recv, WEIGHTED_FIRST, WEIGHTED_STEP);
    CHECK(ncclCommDestroy(other));
}

/* want: ^rank 1: ncclReduceScatter: the reduction op was created for another data type at .*, at @1 */
/* result: 4 */
CASE(an_op_has_one_dtype) {
    CHECK(ncclReduceScatter(r->send, r->recv, COUNT, r->odd ? ncclFloat : ncclInt, weight_by_rank(r, r->comm), r->comm, r->stream)); /* @1 */
    expect(r, r->recv, WEIGHTED_FIRST + r->number * COUNT * WEIGHTED_STEP, WEIGHTED_STEP);
}

/* want: the op differs\n +ranks 0,2 +all-reduce\(premulsum.*@1\n +rank 1 +all-reduce\(sum */
CASE(all_ranks_or_none_multiply) {
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, r->odd ? ncclSum : weight_by_rank(r, r->comm), r->comm, r->stream)); /* @1 */
}

/* want: ^rank 1: ncclRedOpDestroy: the reduction op is one of NCCL's own, at @1 */
/* result: 4 */
CASE(only_a_users_op_is_destroyed) {
    CHECK(ncclRedOpDestroy(r->odd ? ncclAvg : weight_by_rank(r, r->comm), r->comm)); /* @1 */
}

/* want: ^rank 1: write at .*: all-reduce\(premulsum.* at @1 reads these bytes */
CASE(a_device_scalar_is_read_when_the_call_runs) {
    ncclRedOp_t op;
    int *scalar = r->recv + COUNT;
    CHECK(ncclRedOpCreatePreMulSum(&op, scalar, ncclInt, ncclScalarDevice, r->comm));
    CHECK(cudaMemcpyAsync(scalar, r->send + 1, sizeof *scalar, cudaMemcpyDeviceToDevice, r->stream));
    CHECK(cudaStreamSynchronize(r->stream));
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, op, r->comm, r->stream)); /* @1 */
    if (r->odd) ramp(scalar, 1, 0);
    expect(r, r->recv, WEIGHTED_FIRST, WEIGHTED_STEP);
}

/* want: ^rank 1: all-reduce.* at @1: the scalar is not device or pinned memory */
CASE(a_device_scalar_is_not_pageable) {
    ncclRedOp_t op;
    int pageable = 1;
    CHECK(ncclRedOpCreatePreMulSum(&op, &pageable, ncclInt, r->odd ? ncclScalarDevice : ncclScalarHostImmediate, r->comm));
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, op, r->comm, r->stream)); /* @1 */
    expect_sum(r, r->recv);
}

/* want: ^rank 1: ncclRedOpCreatePreMulSum: the scalar is in device memory, and the residence is ncclScalarHostImmediate, at @1 */
CASE(a_host_scalar_is_not_on_the_device) {
    ncclRedOp_t op;
    CHECK(ncclRedOpCreatePreMulSum(&op, r->send, ncclInt, r->odd ? ncclScalarHostImmediate : ncclScalarDevice, r->comm)); /* @1 */
}

CASE(one_rank_multiplies_too) {
    ncclComm_t alone;
    CHECK(ncclCommSplit(r->comm, r->number, 0, &alone, NULL));
    CHECK(ncclAllReduce(r->send, r->send, COUNT, ncclInt, weight_by_rank(r, alone), alone, r->stream));
    expect(r, r->send, r->number * (r->number + 1), r->number + 1);
    CHECK(ncclCommDestroy(alone));
}

CASE(every_collective_takes_a_config) {
    ncclCollConfig_t config = NCCL_COLLCONFIG_INITIALIZER;
    config.maxCTAs = 4;
    config.userProfilerTag = r->number;
    CHECK(ncclAlltoAllConfig(r->send, r->recv, COUNT, ncclInt, r->comm, r->stream, &config));
    expect(r, r->recv + COUNT, 1 + r->number * COUNT, 1);
    CHECK(ncclGatherConfig(r->send, r->recv, COUNT, ncclInt, 2, r->comm, r->stream, &config));
    CHECK(ncclScatterConfig(r->recv, r->send + COUNT, COUNT, ncclInt, 2, r->comm, r->stream, &config));
    expect(r, r->send + COUNT, r->number, 1);
    CHECK(ncclAllGatherConfig(r->send, r->recv, COUNT, ncclInt, r->comm, r->stream, &config));
    CHECK(ncclReduceScatterConfig(r->recv, r->send + COUNT, COUNT, ncclInt, ncclSum, r->comm, r->stream, &config));
    expect(r, r->send + COUNT, RANKS * r->number, RANKS);
    CHECK(ncclReduceConfig(r->send, r->recv, COUNT, ncclInt, ncclSum, 1, r->comm, r->stream, &config));
    CHECK(ncclBroadcastConfig(r->recv, r->recv, COUNT, ncclInt, 1, r->comm, r->stream, NULL));
    expect_sum(r, r->recv);
}

/* want: the config differs\n +ranks 0,2 +all-reduce.* with minCTAs 2  @1\n +rank 1 +all-reduce.* with minCTAs 3  @1 */
CASE(ranks_have_one_config) {
    ncclCollConfig_t config = NCCL_COLLCONFIG_INITIALIZER;
    config.minCTAs = 2 + r->odd;
    CHECK(ncclAllReduceConfig(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream, &config)); /* @1 */
}

/* want: ^rank 1: ncclAllReduceConfig: the config was not initialized with NCCL_COLLCONFIG_INITIALIZER, at @1 */
/* result: 4 */
CASE(a_config_is_initialized) {
    ncclCollConfig_t config = NCCL_COLLCONFIG_INITIALIZER;
    if (r->odd) config.magic = 0;
    CHECK(ncclAllReduceConfig(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream, &config)); /* @1 */
}

/* want: ^rank 1: ncclAllGatherConfig: the config's algSelection "tree" is unknown, or has no algorithm for this collective, at @1 */
/* result: 4 */
CASE(a_forced_algorithm_suits_the_collective) {
    const char *selections[] = {r->odd ? "tree" : "tree, Ring_LL", "^nvls", "unknown"};
    for (int i = 0; i < 3; i++) {
        ncclCollConfig_t config = NCCL_COLLCONFIG_INITIALIZER;
        config.algSelection = selections[i];
        config.forceAlgSelection = i < 2;
        CHECK(ncclAllGatherConfig(r->send, r->recv, COUNT, ncclInt, r->comm, r->stream, &config)); /* @1 */
    }
}

/* want: ^rank 1: all-reduce.* at @1: the config forces an algorithm for symmetric windows, and neither buffer is in one */
/* result: 4 */
CASE(a_symmetric_algorithm_needs_a_window) {
    struct window window = open_window(r->comm, NCCL_WIN_COLL_SYMMETRIC);
    int *data = r->odd ? r->send : ramp(window.data, COUNT, r->number);
    ncclCollConfig_t config = NCCL_COLLCONFIG_INITIALIZER;
    config.algSelection = "symk";
    CHECK(ncclAllReduceConfig(data, data, COUNT, ncclInt, ncclSum, r->comm, r->stream, &config)); /* @1 */
    expect_sum(r, data);
    close_window(r->comm, window);
}

/* want: ^rank 1: a group takes one launchCompletionEvent for a communicator, and has one from @1, at @1 */
/* result: 5 */
CASE(a_group_has_one_launch_event) {
    ncclCollConfig_t config = NCCL_COLLCONFIG_INITIALIZER;
    CHECK(cudaEventCreateWithFlags(&config.launchCompletionEvent, cudaEventDisableTiming));
    CHECK(ncclGroupStart());
    for (int i = 0; i < 2; i++)
        CHECK(ncclAllReduceConfig(r->send, r->recv + i * COUNT, COUNT, ncclInt, ncclSum, r->comm, r->stream, i == 0 || r->odd ? &config : NULL)); /* @1 */
    CHECK(ncclGroupEnd());
    CHECK(cudaEventDestroy(config.launchCompletionEvent));
}

/* want: ^rank 1: read at @2: all-reduce.* at @1 writes these bytes, and its stream has not been synced */
CASE(a_launch_event_proves_only_what_came_before) {
    int first;
    ncclCollConfig_t config = NCCL_COLLCONFIG_INITIALIZER;
    CHECK(cudaEventCreateWithFlags(&config.launchCompletionEvent, cudaEventDisableTiming));
    CHECK(cudaMemsetAsync(r->recv + COUNT, 0, BYTES, r->stream));
    CHECK(ncclAllReduceConfig(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream, &config)); /* @1 */
    CHECK(cudaEventSynchronize(config.launchCompletionEvent));
    CHECK(cudaMemcpy(&first, r->odd ? r->recv : r->recv + COUNT, sizeof first, cudaMemcpyDeviceToHost)); /* @2 */
    CHECK(first != 0);
    CHECK(cudaEventDestroy(config.launchCompletionEvent));
}

/* want: ^rank 1: launch at @2: the launchCompletionEvent created at @1 must have cudaEventDisableTiming */
CASE(a_launch_event_has_no_timing) {
    ncclCollConfig_t config = NCCL_COLLCONFIG_INITIALIZER;
    CHECK(cudaEventCreateWithFlags(&config.launchCompletionEvent, r->odd ? 0 : cudaEventDisableTiming)); /* @1 */
    CHECK(ncclAllReduceConfig(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream, &config)); /* @2 */
    CHECK(cudaEventDestroy(config.launchCompletionEvent));
}

/* want: ^rank 1: the config's cgaClusterSize is 4, and the same group has 2 from @1, at @1 */
CASE(a_group_has_one_cluster_size) {
    ncclCollConfig_t config = NCCL_COLLCONFIG_INITIALIZER;
    CHECK(ncclGroupStart());
    for (int i = 0; i < 2; i++) {
        config.cgaClusterSize = i == 1 && r->odd ? 4 : 2;
        CHECK(ncclAllReduceConfig(r->send, r->recv + i * COUNT, COUNT, ncclInt, ncclSum, r->comm, r->stream, &config)); /* @1 */
    }
    CHECK(ncclGroupEnd());
}
