/* Copies and fills, registered and managed memory, and questions about pointers. */
#include "memory.h"

/* If the copy waited for its stream, rank 0 would never let rank 1 make the call that it waits for. */
CASE(a_small_upload_does_not_wait) {
    int values[COUNT];
    char byte = 0;
    for (int i = 0; i < COUNT; i++) values[i] = 2 * i;
    if (r->number == 1) CHECK(read(sockets[1][1], &byte, 1) != 1);
    CHECK(all_reduce(r, r->send, r->recv));
    CHECK(cudaMemcpyAsync(r->send, values, BYTES, cudaMemcpyHostToDevice, r->stream));
    memset(values, 0, BYTES);
    if (r->number == 0) CHECK(write(sockets[1][0], &byte, 1) != 1);
    expect_sum(r, r->recv);
    expect(r, r->send, 0, 2);
}

/* want: ^rank 1: all-reduce.* at @2: copy.* at @1 writes its send buffer on another stream */
CASE(a_small_upload_is_no_sync) {
    cudaStream_t side = new_stream();
    CHECK(cuMemcpyHtoDAsync(address_of(r->send), &r->number, sizeof r->number, side)); /* @1 */
    if (!r->odd) follow(r->stream, side);
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @2 */
    expect_sum(r, r->recv);
    CHECK(cudaStreamDestroy(side));
}

/* want: ^rank 1: copy.* at @2: fill.* at @1 writes its .* on another stream */
CASE(a_plain_copy_between_gpus_is_ordered_on_both) {
    int *far, value;
    if (r->number != 1) return; /* threads share a GPU's default stream, so another rank's sync would hide the mistake */
    CHECK(cudaSetDevice(RANKS) || cudaMalloc((void **)&far, BYTES));
    CHECK(cudaMemsetAsync(far, 1, BYTES, NULL)); /* @1 */
    CHECK(cudaSetDevice(r->number));
    CHECK(r->odd ? cudaMemcpyAsync(r->recv, far, BYTES, cudaMemcpyDefault, r->stream) : cudaMemcpy(r->recv, far, BYTES, cudaMemcpyDefault)); /* @2 */
    expect(r, r->recv, 0x01010101, 0);
    CHECK(cuMemcpyDtoD(address_of(far), address_of(r->send), BYTES) || cudaSetDevice(RANKS));
    CHECK(cudaMemcpy(&value, far, sizeof value, cudaMemcpyDeviceToHost) || value != r->number);
    CHECK(cudaFree(far) || cudaSetDevice(r->number));
}

/* Returns BYTES of pageable memory, of which only the last byte is in the page that *last_page is set to. */
static char *across_pages(char **last_page) {
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *last_page = pages + page;
    return *last_page + 1 - BYTES;
}

/* want: ^rank 1.*the destination of a copy of 4000 bytes is not all writable memory.*@1 */
/* result: 1 */
CASE(a_download_needs_writable_memory) {
    char *last_page, *host = across_pages(&last_page);
    CHECK(mprotect(last_page, 1, PROT_READ) || cudaMemcpy(r->recv, host, BYTES, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(host, r->send, r->odd ? BYTES : BYTES - 1, cudaMemcpyDeviceToHost)); /* @1 */
}

/* want: ^rank 1.*the source of a copy of 4000 bytes is not all readable memory.*@1 */
/* result: 1 */
CASE(an_upload_needs_readable_memory) {
    char *last_page, *host = across_pages(&last_page);
    CHECK(mprotect(last_page, 1, PROT_NONE));
    CHECK(cudaMemcpyAsync(r->recv, host, r->odd ? BYTES : BYTES - 1, cudaMemcpyHostToDevice, r->stream)); /* @1 */
}

/* want: ^rank 1: copy with pageable memory at @1 \(launched at @2\): its source of 4000 bytes is not all readable memory */
/* result: 719 */
CASE(a_graph_needs_its_pageable_memory_at_each_launch) {
    char *last_page, *host = across_pages(&last_page);
    begin_capture(r);
    CHECK(cudaMemcpyAsync(r->recv, host, BYTES, cudaMemcpyHostToDevice, r->stream)); /* @1 */
    cudaGraphExec_t exec = end_capture(r);
    if (r->odd) CHECK(mprotect(last_page, 1, PROT_NONE));
    CHECK(cudaGraphLaunch(exec, r->stream)); /* @2 */
    CHECK(cudaStreamSynchronize(r->stream));
    CHECK(cudaGraphExecDestroy(exec));
}

/* want: ^rank 1: all-reduce.* at @1: the send buffer is not device or pinned memory */
CASE(registered_memory_stays_in_place) {
    int stack[2 * COUNT + 2], *terms = stack + 1, *sum = terms + COUNT;
    void *device;
    unsigned flags;
    for (int i = 0; i < 2 * COUNT + 2; i++) stack[i] = r->number + i - 1;
    if (!r->odd) CHECK(cudaHostRegister(terms, BYTES, cudaHostRegisterPortable));
    CHECK(cuMemHostRegister(sum, BYTES, 0));
    CHECK(cuMemHostRegister(sum + 1, 4, 0) != CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    CHECK(ncclAllReduce(terms, sum, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    CHECK(cudaMemcpyAsync(r->recv, sum, BYTES, cudaMemcpyHostToDevice, r->stream));
    expect_sum(r, r->recv);
    CHECK(cudaHostGetDevicePointer(&device, sum, 0) || device != sum || cudaHostGetFlags(&flags, terms) || !(flags & cudaHostAllocPortable));
    CHECK(cudaHostUnregister(terms) || cuMemHostUnregister(sum));
    for (int i = 0; i < COUNT; i++) CHECK(sum[i] != SUM + RANKS * i);
    CHECK(stack[0] != r->number - 1 || sum[COUNT] != r->number + 2 * COUNT);
}

/* want: ^rank 1.*an unregistration of host memory that is not registered.*@1 */
/* result: 713 */
CASE(memory_is_unregistered_once) {
    int value;
    CHECK(cudaHostRegister(&value, sizeof value, 0) || cudaHostUnregister(&value));
    if (r->odd) CHECK(cudaHostUnregister(&value)); /* @1 */
}

/* want: ^rank 1: fill.* at @2: the buffer was registered as read-only at @1 */
CASE(read_only_memory_is_only_read) {
    int value = 1;
    CHECK(cudaHostRegister(&value, sizeof value, r->odd ? cudaHostRegisterReadOnly : 0)); /* @1 */
    CHECK(cudaMemsetAsync(&value, 0, sizeof value, r->stream)); /* @2 */
    CHECK(cudaStreamSynchronize(r->stream) || value != 0 || cudaHostUnregister(&value));
}

/* want: ^rank 1.*a fill with values of 4 bytes, of memory that is not aligned.*@1 */
/* result: 1 */
CASE(wide_fills) {
    CHECK(cuMemsetD32Async(address_of(r->recv) + (r->odd ? 2 : 0), 0x01020304, COUNT, r->stream)); /* @1 */
    expect(r, r->recv, 0x01020304, 0);
    CHECK(cuMemsetD16(address_of(r->recv), 0x0506, 2 * COUNT));
    expect(r, r->recv, 0x05060506, 0);
    expect(r, r->recv + COUNT, COUNT - 7, 1);
}

/* want: ^rank 1.*rows of 12 bytes are wider than its pitch.*@1 */
/* result: 12 */
CASE(rows) {
    int table[4][3], back[4][3];
    void *rows;
    size_t pitch;
    for (int i = 0; i < 12; i++) table[i / 3][i % 3] = i;
    CHECK(cudaMallocPitch(&rows, &pitch, sizeof *table, 4) || pitch % 512 != 0);
    CHECK(cudaMemcpy2DAsync(rows, r->odd ? 8 : pitch, table, sizeof *table, sizeof *table, 4, cudaMemcpyHostToDevice, r->stream)); /* @1 */
    CHECK(cuMemsetD2D32Async(address_of(rows) + pitch + 4, pitch, 77, 1, 2, r->stream) || cudaStreamSynchronize(r->stream));
    table[1][1] = table[2][1] = 77;
    CUDA_MEMCPY2D down = {.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = address_of(rows), .srcPitch = pitch, .srcY = 1,
                          .dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = back, .dstPitch = sizeof *back, .WidthInBytes = sizeof *back, .Height = 3};
    CHECK(cuMemcpy2D(&down) || memcmp(back, table[1], 3 * sizeof *back) || cudaFree(rows));
}

/* want: ^rank 1.*a batch of copies on the legacy default stream.*@1 */
/* result: 1 */
CASE(batches) {
    void *to[] = {r->recv, r->recv + COUNT};
    const void *from[] = {r->send + COUNT, r->send};
    size_t sizes[] = {BYTES, BYTES}, first = 0;
    struct cudaMemcpyAttributes in_order = {.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
    CHECK(cudaMemcpyBatchAsync(to, from, sizes, 2, &in_order, &first, 1, r->odd ? NULL : r->stream)); /* @1 */
    expect(r, r->recv, r->number + COUNT, 1);
    expect(r, r->recv + COUNT, r->number, 1);
}

CUresult cuMemsetD32Async_ptsz(CUdeviceptr, unsigned, size_t, CUstream);
CUresult cuMemcpyDtoH_v2_ptds(void *, CUdeviceptr, size_t);

/* want: ^rank 1: read at @2: fill.* at @1 writes these bytes */
CASE(twins_use_the_threads_own_stream) {
    int value;
    CHECK(cuMemsetD32Async(address_of(r->recv), 3, 1, r->odd ? r->stream : CU_STREAM_PER_THREAD)); /* @1 */
    CHECK(cuMemsetD32Async_ptsz(address_of(r->recv + 1), 4, 1, NULL));
    CHECK(cuMemcpyDtoH_v2_ptds(&value, address_of(r->recv), sizeof value) || value != 3); /* @2 */
    CHECK(cuMemcpyDtoH_v2_ptds(&value, address_of(r->recv + 1), sizeof value) || value != 4);
}

CASE(managed_memory) {
    CUmemLocation own = on_gpu(r->number).location;
    CUdeviceptr sum;
    unsigned is_managed = ~0u;
    CHECK(cuMemAllocManaged(&sum, BYTES, CU_MEM_ATTACH_GLOBAL) || cuMemAdvise(sum, BYTES, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, own));
    CHECK(cuPointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, sum) || is_managed != 1);
    CHECK(cuMemPrefetchAsync(sum, BYTES, own, 0, r->stream) || all_reduce(r, r->send, (int *)sum));
    CHECK(cudaMemPrefetchAsync((void *)sum, BYTES, (struct cudaMemLocation){.type = cudaMemLocationTypeHost}, 0, r->stream));
    CHECK(cudaStreamSynchronize(r->stream) || ((int *)sum)[1] != SUM + RANKS || cuMemFree(sum));
    CHECK(cuMemPrefetchAsync(address_of(r->send), BYTES, own, 0, r->stream) != CUDA_ERROR_INVALID_VALUE);
}

CASE(hints_are_kept_for_each_page) {
    struct cudaMemLocation own = {cudaMemLocationTypeDevice, r->number}, host = {.type = cudaMemLocationTypeHost};
    char *pages;
    int value, accessors[3];
    CHECK(cudaMallocManaged((void **)&pages, 2 * PAGE, cudaMemAttachHost) || cudaStreamAttachMemAsync(r->stream, pages, 0, cudaMemAttachSingle));
    CHECK(cudaMemAdvise(pages, 1, cudaMemAdviseSetReadMostly, own) || cudaMemPrefetchAsync(pages + PAGE, PAGE, own, 0, r->stream));
    CHECK(cudaMemAdvise(pages, 2 * PAGE, cudaMemAdviseSetAccessedBy, host) || cudaMemAdvise(pages, 2 * PAGE, cudaMemAdviseSetAccessedBy, own));
    CHECK(cudaMemRangeGetAttribute(&value, sizeof value, cudaMemRangeAttributeReadMostly, pages, PAGE) || value != 1);
    CHECK(cudaMemRangeGetAttribute(&value, sizeof value, cudaMemRangeAttributeReadMostly, pages, PAGE + 1) || value != 0);
    CHECK(cudaMemRangeGetAttribute(&value, sizeof value, cudaMemRangeAttributeLastPrefetchLocation, pages + PAGE, 1) || value != r->number);
    CHECK(cuMemRangeGetAttribute(&value, sizeof value, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, address_of(pages), 2 * PAGE) || value != -2);
    CHECK(cudaMemRangeGetAttribute(accessors, sizeof accessors, cudaMemRangeAttributeAccessedBy, pages, 2 * PAGE));
    CHECK(accessors[0] != r->number || accessors[1] != -1 || accessors[2] != -2 || cudaFree(pages));
}

CASE(questions_about_pointers_are_no_mistakes) {
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_CONTEXT};
    int type, ordinal;
    CUcontext context, current;
    void *answers[] = {&type, &ordinal, &context}, *freed;
    CUdeviceptr base;
    size_t size;
    CHECK(cuPointerGetAttributes(3, asked, answers, address_of(r->send + 1)) || cuCtxGetCurrent(&current));
    CHECK(type != CU_MEMORYTYPE_DEVICE || ordinal != r->number || context != current);
    CHECK(cuMemGetAddressRange(&base, &size, address_of(r->send + 1)) || base != address_of(r->send) || size != RANKS * BYTES);
    CHECK(cuMemcpyPeer(address_of(r->recv), context, address_of(r->send), context, BYTES));
    expect(r, r->recv, r->number, 1);

    CHECK(cudaMalloc(&freed, BYTES) || cudaFree(freed));
    CHECK(cuPointerGetAttributes(3, asked, answers, address_of(freed)) || type != 0 || context != NULL);
    CHECK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address_of(&type)) != CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemGetAddressRange(&base, &size, address_of(&type)) != CUDA_ERROR_NOT_FOUND);
}
