/* Memory that processes share: by IPC handles, through pools, and as physical memory. */
#include "memory.h"

/* Gives each rank all the ranks' 64 bytes. */
static void gather(const struct rank *r, const void *own, void *all) {
    CHECK(cudaMemcpyAsync(r->recv + 16 * r->number, own, 64, cudaMemcpyHostToDevice, r->stream));
    CHECK(ncclAllGather(r->recv + 16 * r->number, r->recv, 16, ncclInt, r->comm, r->stream));
    CHECK(cudaStreamSynchronize(r->stream) || cudaMemcpy(all, r->recv, 64 * RANKS, cudaMemcpyDeviceToHost));
}

/* Returns a new buffer whose element i is rank + i, and gives every rank's handle for its own. */
static int *export_new(const struct rank *r, cudaIpcMemHandle_t handles[RANKS]) {
    int *own;
    cudaIpcMemHandle_t handle;
    CHECK(cudaMalloc((void **)&own, 100 * BYTES));
    CHECK(cudaIpcGetMemHandle(&handle, ramp(own, COUNT, r->number)));
    gather(r, &handle, handles);
    return own;
}

static int *open_handle(cudaIpcMemHandle_t handle) {
    void *opened;
    CHECK(cudaIpcOpenMemHandle(&opened, handle, cudaIpcMemLazyEnablePeerAccess));
    return opened;
}

/* want: (?s)IPC mapping of 400000 bytes.* at @1 */
CASE(custom_all_reduce_set_up) {
    cudaIpcMemHandle_t handles[RANKS];
    int *buffers[RANKS];
    buffers[r->number] = export_new(r, handles);
    for (int i = 0; i < RANKS; i++)
        if (i != r->number) CHECK(cudaIpcOpenMemHandle((void **)&buffers[i], handles[i], cudaIpcMemLazyEnablePeerAccess)); /* @1 */
    for (int i = 0; i < RANKS; i++) expect(r, buffers[i], i, 1);
    barrier(r);
    for (int i = 0; i < RANKS && r->number == 0; i++) CHECK(cudaMemset(buffers[i], 1, BYTES));
    CHECK(cudaDeviceSynchronize());
    barrier(r);
    for (int i = 0; i < RANKS; i++) expect(r, buffers[i], 0x01010101, 0);
    for (int i = 0; i < RANKS && !r->odd; i++)
        if (i != r->number) CHECK(cudaIpcCloseMemHandle(buffers[i]));
    barrier(r);
    CHECK(cudaFree(buffers[r->number]));
}

/* want: ^rank 1.*an open of an IPC handle in the process that exported it.*@1 */
/* result: 201 */
CASE(opens_are_counted) {
    cudaIpcMemHandle_t handles[RANKS];
    int *own = export_new(r, handles), *peers = open_handle(handles[next(r)]);
    CUipcMemHandle handle;
    CUdeviceptr again;
    struct cudaPointerAttributes attributes;
    memcpy(&handle, &handles[r->odd ? r->number : next(r)], sizeof handle);
    CHECK(cuIpcOpenMemHandle(&again, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)); /* @1 */
    CHECK(again != address_of(peers) || cuIpcCloseMemHandle(again));
    CHECK(cudaPointerGetAttributes(&attributes, peers) || attributes.device != next(r));
    CHECK(all_reduce(r, peers, r->recv));
    expect_sum(r, r->recv);
    CHECK(cudaIpcCloseMemHandle(peers));
    barrier(r);
    CHECK(cudaFree(own));
}

/* want: ^rank 1: free at @1: rank 0 still had the buffer open: its close at @2 came later */
CASE(a_free_follows_the_close) {
    cudaIpcMemHandle_t handles[RANKS];
    int *own = export_new(r, handles), *peers = open_handle(handles[next(r)]);
    barrier(r);
    if (r->odd) CHECK(cudaFree(own)); /* @1 */
    barrier(r);
    CHECK(cudaIpcCloseMemHandle(peers)); /* @2 */
    barrier(r);
    if (!r->odd) CHECK(cudaFree(own));
}

/* A reset closes what is open, whether or not its owner has freed it. */
CASE(a_reset_closes_in_any_order) {
    cudaIpcMemHandle_t handles[RANKS];
    int *own = export_new(r, handles);
    CHECK(cudaSetDevice(RANKS));
    open_handle(handles[next(r)]);
    barrier(r);
    CHECK(cudaFree(own));
    barrier(r);
    CHECK(cudaDeviceReset() || cudaSetDevice(r->number));
}

/* want: ^rank 0: read at @2: the buffer was already freed at @1 by rank 1, which exported it */
CASE(a_free_follows_the_use) {
    cudaIpcMemHandle_t handles[RANKS];
    int *own = export_new(r, handles), *peers = open_handle(handles[next(r)]), first;
    barrier(r);
    if (r->odd) CHECK(cudaFree(own)); /* @1 */
    barrier(r);
    CHECK(cudaMemcpy(&first, peers, sizeof first, cudaMemcpyDeviceToHost)); /* @2 */
    CHECK(first != next(r) || cudaIpcCloseMemHandle(peers));
    barrier(r);
    CHECK(cudaFree(own));
}

/* want: ^rank 0: import at @2: the buffer was already freed at @1, by the process that exported it */
CASE(a_free_follows_the_open) {
    cudaIpcMemHandle_t handles[RANKS];
    void *own = export_new(r, handles), *peers;
    if (r->odd) CHECK(cudaFree(own)); /* @1 */
    barrier(r);
    CHECK(cudaIpcOpenMemHandle(&peers, handles[next(r)], cudaIpcMemLazyEnablePeerAccess)); /* @2 */
    CHECK(cudaIpcCloseMemHandle(peers));
    barrier(r);
    CHECK(cudaFree(own));
}

/* want: ^rank 1: free at @1: the IPC mapping created at .* needs cudaIpcCloseMemHandle */
/* result: 1 */
CASE(an_import_is_closed_and_not_freed) {
    cudaIpcMemHandle_t handles[RANKS];
    int *own = export_new(r, handles), *peers = open_handle(handles[next(r)]);
    CHECK(r->odd ? cudaFree(peers) : cudaIpcCloseMemHandle(peers)); /* @1 */
    barrier(r);
    CHECK(cudaFree(own));
}

/* want: ^rank 1: export at @1: only cudaMalloc's memory has an IPC handle */
/* result: 1 */
CASE(a_pool_is_shared) {
    struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned, .location = {cudaMemLocationTypeDevice, r->number}};
    struct cudaMemPoolPtrExportData exported, all[RANKS];
    cudaMemPool_t pool, imported;
    cudaIpcMemHandle_t handle;
    void *own, *peers;
    int descriptor;
    properties.handleTypes = cudaMemHandleTypePosixFileDescriptor;
    CHECK(cudaMemPoolCreate(&pool, &properties) || cudaMemPoolExportToShareableHandle(&descriptor, pool, properties.handleTypes, 0));
    descriptor = pass_descriptor(r, descriptor);
    CHECK(cudaMemPoolImportFromShareableHandle(&imported, (void *)(intptr_t)descriptor, properties.handleTypes, 0) || close(descriptor));
    CHECK(cudaMallocFromPoolAsync(&own, BYTES, pool, r->stream) || cudaMemcpyAsync(own, r->send, BYTES, cudaMemcpyDefault, r->stream));
    CHECK(r->odd ? cudaIpcGetMemHandle(&handle, own) : cudaMemPoolExportPointer(&exported, own)); /* @1 */
    gather(r, &exported, all);
    CHECK(cudaMemPoolImportPointer(&peers, imported, &all[previous(r)]));
    expect(r, peers, previous(r), 1);
    CHECK(cudaFreeAsync(peers, r->stream));
    barrier(r);
    CHECK(cudaFreeAsync(own, r->stream) || cudaMemPoolDestroy(imported) || cudaMemPoolDestroy(pool));
}

static int *map_whole(const struct rank *r, CUmemGenericAllocationHandle handle) {
    CUdeviceptr start;
    CHECK(cuMemAddressReserve(&start, GRANULE, 0, 0, 0) || cuMemMap(start, GRANULE, 0, handle, 0) || cuMemRelease(handle));
    CHECK(grant(start, GRANULE, r->number, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    return (int *)start;
}

static void unmap_whole(int *start) { CHECK(cuMemUnmap(address_of(start), GRANULE) || cuMemAddressFree(address_of(start), GRANULE)); }

/* want: ^rank 1: export at @2: the memory was created at @1 without that type of handle */
/* result: 1 */
CASE(a_descriptor_alone_keeps_physical_memory) {
    const CUmemAllocationHandleType type = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    CUmemAllocationProp properties = on_gpu(r->number);
    CUmemGenericAllocationHandle handle;
    int descriptor;
    if (!r->odd) properties.requestedHandleTypes = type;
    CHECK(cuMemCreate(&handle, GRANULE, &properties, 0)); /* @1 */
    CHECK(cuMemExportToShareableHandle(&descriptor, handle, type, 0)); /* @2 */
    unmap_whole(ramp(map_whole(r, handle), COUNT, r->number));
    barrier(r);
    descriptor = pass_descriptor(r, descriptor);
    CHECK(cuMemImportFromShareableHandle(&handle, (void *)(intptr_t)descriptor, type) || close(descriptor));
    int *peers = map_whole(r, handle);
    expect(r, peers, previous(r), 1);
    CHECK(all_reduce(r, peers, peers));
    expect_sum(r, peers);
    unmap_whole(peers);
}
