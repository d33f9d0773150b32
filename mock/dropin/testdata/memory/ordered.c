/* Memory that is allocated and freed in a stream's order, and its pools. */
#include "memory.h"

static cudaMemPool_t new_pool(int gpu, size_t max_size) {
    cudaMemPool_t pool;
    struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned, .location = {cudaMemLocationTypeDevice, gpu}, .maxSize = max_size};
    CHECK(cudaMemPoolCreate(&pool, &properties));
    return pool;
}

static uint64_t bytes(cudaMemPool_t pool, enum cudaMemPoolAttr attribute) {
    uint64_t value;
    CHECK(cudaMemPoolGetAttribute(pool, attribute, &value));
    return value;
}

/* want: ^rank 1: all-reduce.* at @2: the recv buffer was already freed at @1 */
CASE(free_right_after_a_collective) {
    int *sum;
    CHECK(cudaMallocAsync((void **)&sum, BYTES, r->stream));
    if (r->odd) CHECK(cudaFreeAsync(sum, r->stream)); /* @1 */
    CHECK(ncclAllReduce(r->send, sum, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @2 */
    CHECK(cudaMemcpyAsync(r->recv, sum, BYTES, cudaMemcpyDeviceToDevice, r->stream));
    CHECK(cudaFreeAsync(sum, r->stream));
    expect_sum(r, r->recv);
}

/* want: ^rank 1: all-reduce.* at @2: stream-ordered allocation at @1 makes its recv buffer on another stream */
CASE(use_on_another_stream) {
    cudaStream_t side = new_stream();
    CUdeviceptr sum;
    CHECK(cuMemAllocAsync(&sum, BYTES, side)); /* @1 */
    if (!r->odd) follow(r->stream, side);
    CHECK(ncclAllReduce(r->send, (int *)sum, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @2 */
    expect_sum(r, (int *)sum);
    CHECK(cuMemFreeAsync(sum, side));
    CHECK(cudaStreamDestroy(side));
}

/* want: ^rank 1: stream-ordered free at @2: all-reduce.* at @1 reads this buffer on another stream */
CASE(free_on_another_stream) {
    cudaStream_t side = new_stream();
    int *terms;
    CHECK(cudaMallocAsync((void **)&terms, BYTES, side));
    CHECK(cudaMemcpyAsync(terms, r->send, BYTES, cudaMemcpyDeviceToDevice, side));
    follow(r->stream, side);
    CHECK(ncclAllReduce(terms, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    if (!r->odd) follow(side, r->stream);
    CHECK(cudaFreeAsync(terms, side)); /* @2 */
    expect_sum(r, r->recv);
    CHECK(cudaStreamDestroy(side));
}

/* want: ^rank 1: free at @2: fill.* at @1 writes this buffer, and its stream has not been synced */
CASE(plain_free_waits_for_nothing) {
    void *buffer;
    CHECK(cudaMallocAsync(&buffer, BYTES, r->stream));
    CHECK(cudaStreamSynchronize(r->stream));
    CHECK(cudaMemsetAsync(buffer, 0, BYTES, r->stream)); /* @1 */
    if (!r->odd) CHECK(cudaStreamSynchronize(r->stream));
    CHECK(cudaFree(buffer)); /* @2 */
}

/* want: ^rank 1: stream-ordered free at @2: the buffer was already freed at @1 */
/* result: 1 */
CASE(plain_memory_is_freed_in_order_once) {
    void *buffer;
    CHECK(cudaMalloc(&buffer, BYTES));
    CHECK(cudaMemsetAsync(buffer, 0, BYTES, r->stream));
    CHECK(cudaFreeAsync(buffer, r->stream)); /* @1 */
    if (r->odd) CHECK(cudaFreeAsync(buffer, r->stream)); /* @2 */
}

/* want: (?s)buffer of 4000 bytes.* at @1 */
CASE(leak) {
    void *buffer;
    CHECK(cudaMallocAsync(&buffer, BYTES, r->stream)); /* @1 */
    if (!r->odd) CHECK(cudaFreeAsync(buffer, r->stream));
}

/* want: ^rank 1: alloc at @2: the pool was already destroyed at @1 */
/* result: 1 */
CASE(a_buffer_outlives_its_pool) {
    cudaMemPool_t pool = new_pool(r->number, 0), current, by_default;
    int *sum;
    CHECK(cudaDeviceSetMemPool(r->number, pool));
    CHECK(cudaMallocAsync((void **)&sum, BYTES, r->stream));
    CHECK(cuPointerGetAttribute(&current, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address_of(sum)) || current != pool);
    CHECK(cudaMemPoolDestroy(pool)); /* @1 */
    if (r->odd) CHECK(cudaMallocFromPoolAsync((void **)&sum, BYTES, pool, r->stream)); /* @2 */
    CHECK(cudaDeviceGetMemPool(&current, r->number) || cuDeviceGetDefaultMemPool(&by_default, r->number) || current != by_default);
    CHECK(all_reduce(r, r->send, sum));
    expect_sum(r, sum);
    CHECK(cudaFreeAsync(sum, r->stream));
}

/* want: ^rank 1: destroy at @1: a default pool cannot be destroyed */
/* result: 1 */
CASE(the_default_pool_stays) {
    CUmemoryPool pool;
    CHECK(cuDeviceGetDefaultMemPool(&pool, r->number));
    if (r->odd) CHECK(cuMemPoolDestroy(pool)); /* @1 */
}

CASE(a_pool_keeps_its_accounts) {
    cudaMemPool_t pool = new_pool(r->number, 2 * GRANULE);
    void *small, *large, *refused;
    uint64_t zero = 0, all = UINT64_MAX;
    CHECK(cudaMallocFromPoolAsync(&small, BYTES, pool, r->stream) || cudaMallocFromPoolAsync(&large, GRANULE, pool, r->stream));
    CHECK(cudaMallocFromPoolAsync(&refused, GRANULE, pool, r->stream) != cudaErrorMemoryAllocation || !cudaGetLastError());
    CHECK(bytes(pool, cudaMemPoolAttrUsedMemCurrent) != GRANULE + BYTES || bytes(pool, cudaMemPoolAttrReservedMemCurrent) != 2 * GRANULE);

    CHECK(cudaFreeAsync(large, r->stream));
    CHECK(bytes(pool, cudaMemPoolAttrUsedMemCurrent) != BYTES || bytes(pool, cudaMemPoolAttrReservedMemCurrent) != 2 * GRANULE);
    CHECK(cudaStreamSynchronize(r->stream));
    CHECK(bytes(pool, cudaMemPoolAttrReservedMemCurrent) != GRANULE || bytes(pool, cudaMemPoolAttrUsedMemHigh) != GRANULE + BYTES);
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &zero) || bytes(pool, cudaMemPoolAttrUsedMemHigh) != BYTES);

    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &all) || bytes(pool, cudaMemPoolAttrReleaseThreshold) != all);
    CHECK(cudaFreeAsync(small, r->stream) || cudaStreamSynchronize(r->stream));
    CHECK(bytes(pool, cudaMemPoolAttrUsedMemCurrent) != 0 || bytes(pool, cudaMemPoolAttrReservedMemCurrent) != GRANULE);
    CHECK(cudaMemPoolTrimTo(pool, 0) || bytes(pool, cudaMemPoolAttrReservedMemCurrent) != 0);
    CHECK(bytes(pool, cudaMemPoolAttrReservedMemHigh) != 2 * GRANULE || cudaMemPoolDestroy(pool));
}

/* want: ^rank 1: all-reduce.* at @1: the recv buffer is on gpu:2 and the communicator on gpu:1 */
CASE(a_peer_needs_access_to_a_pool) {
    cudaMemPool_t pool = new_pool(next(r), 0);
    struct cudaMemAccessDesc own = {{cudaMemLocationTypeDevice, r->number}, cudaMemAccessFlagsProtReadWrite};
    enum cudaMemAccessFlags flags;
    int *sum;
    CHECK(cudaMemPoolGetAccess(&flags, pool, &own.location) || flags != cudaMemAccessFlagsProtNone);
    if (!r->odd) CHECK(cudaMemPoolSetAccess(pool, &own, 1));
    CHECK(cudaMallocFromPoolAsync((void **)&sum, BYTES, pool, r->stream));
    CHECK(ncclAllReduce(r->send, sum, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    expect_sum(r, sum);
    struct cudaMemAccessDesc none[] = {{.location = own.location}, {.location = {cudaMemLocationTypeDevice, next(r)}}};
    CHECK(cudaFreeAsync(sum, r->stream) || cudaMemPoolSetAccess(pool, none, 2));
    CHECK(cudaMemPoolGetAccess(&flags, pool, &none[0].location) || flags != cudaMemAccessFlagsProtNone);
    CHECK(cudaMemPoolGetAccess(&flags, pool, &none[1].location) || flags != cudaMemAccessFlagsProtReadWrite);
    CHECK(cudaMemPoolDestroy(pool));
}

CASE(a_graph_allocates_at_each_launch) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    int *sum;
    CHECK(cudaStreamBeginCapture(r->stream, cudaStreamCaptureModeThreadLocal) || cudaMallocAsync((void **)&sum, BYTES, r->stream));
    CHECK(all_reduce(r, r->send, sum) || cudaStreamEndCapture(r->stream, &graph) || cudaGraphInstantiate(&executable, graph, 0));
    for (int launch = 0; launch < 2; launch++) {
        struct cudaPointerAttributes attributes;
        CHECK(cudaGraphLaunch(executable, r->stream) || cudaPointerGetAttributes(&attributes, sum) || attributes.type != cudaMemoryTypeDevice);
        expect_sum(r, sum);
        CHECK(cudaFreeAsync(sum, r->stream));
    }
    CHECK(cudaStreamSynchronize(r->stream) || cudaGraphExecDestroy(executable) || cudaGraphDestroy(graph));
}

static void check_sum(void *sum) { CHECK(((int *)sum)[1] != SUM + RANKS); }

CASE(host_memory_from_a_pool_lasts_until_its_free_runs) {
    cudaMemPool_t pool;
    int *sum;
    CHECK(cudaMemGetDefaultMemPool(&pool, &(struct cudaMemLocation){.type = cudaMemLocationTypeHost}, cudaMemAllocationTypePinned));
    CHECK(cudaMallocFromPoolAsync((void **)&sum, BYTES, pool, r->stream));
    CHECK(all_reduce(r, r->send, sum));
    CHECK(cudaLaunchHostFunc(r->stream, check_sum, sum));
    CHECK(cudaFreeAsync(sum, r->stream));
}

/* want: ^rank 1: end of a capture at @1: the pointer for the graph is NULL */
/* result: 1 */
CASE(only_a_capture_into_a_graph_needs_no_place_for_one) {
    cudaGraph_t graph;
    CHECK(cudaGraphCreate(&graph, 0));
    if (r->odd) begin_capture(r);
    else CHECK(cudaStreamBeginCaptureToGraph(r->stream, graph, NULL, NULL, 0, cudaStreamCaptureModeThreadLocal));
    CHECK(cudaStreamEndCapture(r->stream, NULL)); /* @1 */
    CHECK(cudaGraphDestroy(graph));
}

/* want: ^rank 1: all-reduce.* at @2: the recv buffer was already set aside for a graph, and no launch has run its alloc at @1 */
CASE(a_graphs_memory_needs_a_launch) {
    int *sum;
    begin_capture(r);
    CHECK(cudaMallocAsync((void **)&sum, BYTES, r->stream)); /* @1 */
    cudaGraphExec_t exec = end_capture(r);
    if (!r->odd) CHECK(cudaGraphLaunch(exec, r->stream));
    CHECK(ncclAllReduce(r->send, sum, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @2 */
    expect_sum(r, sum);
    CHECK(cudaFreeAsync(sum, r->stream) || cudaGraphExecDestroy(exec));
}

/* want: ^rank 1: copy.* at @2 \(launched at @3\): the .*buffer was already freed at @1 */
CASE(a_second_graph_uses_what_the_first_allocates) {
    int *sum;
    begin_capture(r);
    CHECK(cudaMallocAsync((void **)&sum, BYTES, r->stream) || cudaMemsetAsync(sum, 1, BYTES, r->stream));
    cudaGraphExec_t first = end_capture(r);
    CHECK(cudaGraphLaunch(first, r->stream));
    CHECK(cudaFreeAsync(sum, r->stream)); /* @1 */
    begin_capture(r);
    CHECK(cudaMemcpyAsync(r->recv, sum, BYTES, cudaMemcpyDeviceToDevice, r->stream)); /* @2 */
    CHECK(cudaFreeAsync(sum, r->stream));
    cudaGraphExec_t second = end_capture(r);
    if (!r->odd) CHECK(cudaGraphLaunch(first, r->stream));
    CHECK(cudaGraphLaunch(second, r->stream)); /* @3 */
    expect(r, r->recv, 0x01010101, 0);
    CHECK(cudaGraphExecDestroy(first) || cudaGraphExecDestroy(second));
}
