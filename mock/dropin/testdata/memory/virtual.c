/* Reserved addresses, and physical memory that is mapped into them. */
#include "memory.h"

enum { SEGMENTS = 4 };

static CUdeviceptr reserve(void) {
    CUdeviceptr start;
    CHECK(cuMemAddressReserve(&start, SEGMENTS * GRANULE, 0, 0, 0) || start % GRANULE != 0);
    return start;
}

static CUmemGenericAllocationHandle create(const struct rank *r, size_t size) {
    CUmemAllocationProp properties = on_gpu(r->number);
    CUmemGenericAllocationHandle handle;
    CHECK(cuMemCreate(&handle, size, &properties, 0));
    return handle;
}

/* Its handle is released at once, so the mapping alone keeps the memory. */
static void map_new(const struct rank *r, CUdeviceptr at, size_t size) {
    CUmemGenericAllocationHandle handle = create(r, size);
    CHECK(cuMemMap(at, size, 0, handle, 0) || cuMemRelease(handle) || grant(at, size, r->number, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
}

static void discard(CUdeviceptr start, size_t mapped) { CHECK(cuMemUnmap(start, mapped) || cuMemAddressFree(start, SEGMENTS * GRANULE)); }

/* want: ^rank 1: all-reduce.* at @1: the recv buffer reaches offset 2097152 of the range reserved at .*, where nothing is mapped */
CASE(a_buffer_spans_segments) {
    CUdeviceptr start = reserve();
    int *sum = (int *)(start + GRANULE - BYTES / 2);
    map_new(r, start, GRANULE);
    if (!r->odd) map_new(r, start + GRANULE, GRANULE);
    map_new(r, start + 2 * GRANULE, GRANULE);
    CHECK(ncclAllReduce(r->send, sum, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    expect_sum(r, sum);
    discard(start, 3 * GRANULE);
}

/* want: ^rank 1: all-reduce.* at @2: cuMemSetAccess has not let gpu:1 write the recv buffer, which was mapped at @1 */
CASE(access_is_set) {
    CUdeviceptr start = reserve();
    CUmemGenericAllocationHandle handle = create(r, GRANULE);
    CUmemLocation own = on_gpu(r->number).location;
    unsigned long long flags;
    CHECK(cuMemMap(start, GRANULE, 0, handle, 0)); /* @1 */
    CHECK(cuMemGetAccess(&flags, &own, start) || flags != CU_MEM_ACCESS_FLAGS_PROT_NONE);
    CHECK(grant(start, GRANULE, next(r), CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    CHECK(grant(start, GRANULE, r->number, r->odd ? CU_MEM_ACCESS_FLAGS_PROT_READ : CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    CHECK(ncclAllReduce(r->send, (int *)start, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @2 */
    expect_sum(r, (int *)start);
    CHECK(cuMemGetAccess(&flags, &own, start + 1) || flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    discard(start, GRANULE);
    CHECK(cuMemRelease(handle));
}

/* want: ^rank 1: write at @1: cuMemSetAccess has not let any GPU write the buffer */
/* result: 1 */
CASE(memory_keeps_its_bytes_where_it_is_mapped_next) {
    CUdeviceptr start = reserve(), moved = start + 2 * GRANULE;
    CUmemGenericAllocationHandle handle = create(r, GRANULE);
    CHECK(cuMemMap(start, GRANULE, 0, handle, 0) || grant(start, GRANULE, r->number, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    ramp((int *)start, COUNT, 5);
    CHECK(cuMemUnmap(start, GRANULE) || cuMemMap(moved, GRANULE, 0, handle, 0) || cuMemMap(start, GRANULE, 0, handle, 0));
    if (r->odd) CHECK(cuMemcpyHtoD(start, &handle, sizeof handle)); /* @1 */
    CHECK(grant(moved, GRANULE, r->number, CU_MEM_ACCESS_FLAGS_PROT_READ) || grant(start, GRANULE, r->number, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    expect(r, (int *)moved, 5, 1);
    ramp((int *)start, COUNT, 9);
    expect(r, (int *)moved, 9, 1);
    CHECK(cuMemUnmap(moved, GRANULE) || cuMemRelease(handle));
    discard(start, GRANULE);
}

/* want: ^rank 1: unmap at @2: all-reduce.* at @1 writes these bytes, and its stream has not been synced */
CASE(only_idle_segments_are_unmapped) {
    CUdeviceptr start = reserve();
    map_new(r, start, GRANULE);
    map_new(r, start + GRANULE, GRANULE);
    CHECK(ncclAllReduce(r->send, (int *)start, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    CHECK(cuMemUnmap(r->odd ? start : start + GRANULE, GRANULE)); /* @2 */
    expect_sum(r, (int *)start);
    discard(start, GRANULE);
}

/* want: ^rank 1: create at @1: the size is 4000, which is no multiple of the granularity, 2097152 */
/* result: 1 */
CASE(sizes_are_whole_granules) {
    CUmemAllocationProp properties = on_gpu(r->number);
    CUmemGenericAllocationHandle handle;
    size_t granularity;
    CHECK(cuMemGetAllocationGranularity(&granularity, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    CHECK(cuMemCreate(&handle, r->odd ? BYTES : granularity, &properties, 0)); /* @1 */
    CHECK(cuMemRelease(handle));
    properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_FABRIC;
    CHECK(cuMemCreate(&handle, granularity, &properties, 0) != CUDA_ERROR_NOT_SUPPORTED);
}

/* want: ^rank 1: map at @1: 2097152 bytes at offset 4096 of the range are not whole units */
/* result: 1 */
CASE(mappings_are_aligned) {
    CUdeviceptr start = reserve();
    CUmemGenericAllocationHandle handle = create(r, GRANULE);
    CHECK(cuMemMap(start + (r->odd ? PAGE : 0), GRANULE, 0, handle, 0)); /* @1 */
    CHECK(cuMemRelease(handle));
    discard(start, GRANULE);
}

/* want: ^rank 1: map at @2: offset 0 of the range was already mapped at @1 */
/* result: 1 */
CASE(mappings_do_not_overlap) {
    CUdeviceptr start = reserve();
    CUmemGenericAllocationHandle handle = create(r, GRANULE);
    CHECK(cuMemMap(start, GRANULE, 0, handle, 0)); /* @1 */
    CHECK(cuMemMap(r->odd ? start : start + GRANULE, GRANULE, 0, handle, 0)); /* @2 */
    CHECK(cuMemRelease(handle));
    discard(start, 2 * GRANULE);
}

/* want: ^rank 1: unmap at @1: this is only a part of the 4194304 bytes mapped */
/* result: 1 */
CASE(a_mapping_is_unmapped_whole) {
    CUdeviceptr start = reserve();
    map_new(r, start, 2 * GRANULE);
    CHECK(cuMemUnmap(start, r->odd ? GRANULE : 2 * GRANULE)); /* @1 */
    CHECK(cuMemAddressFree(start, SEGMENTS * GRANULE));
}

/* want: ^rank 1: free of addresses at @1: what was mapped into the range at .* has not been unmapped */
CASE(addresses_are_freed_last) {
    CUdeviceptr start = reserve();
    map_new(r, start, GRANULE);
    if (!r->odd) CHECK(cuMemUnmap(start, GRANULE));
    CHECK(cuMemAddressFree(start, SEGMENTS * GRANULE)); /* @1 */
}

/* want: (?s)physical memory of 2097152 bytes.* at @1 */
CASE(a_retained_handle_is_released_again) {
    CUdeviceptr start = reserve(), base;
    CUmemGenericAllocationHandle handle = create(r, GRANULE), retained;
    CUmemAllocationProp properties;
    size_t size;
    CHECK(cuMemMap(start + GRANULE, GRANULE, 0, handle, 0) || cuMemRelease(handle));
    CHECK(cuMemRetainAllocationHandle(&retained, (void *)(start + GRANULE + 7)) || retained != handle); /* @1 */
    CHECK(cuMemGetAllocationPropertiesFromHandle(&properties, retained) || properties.location.id != r->number);
    CHECK(cuMemGetAddressRange(&base, &size, start + GRANULE + 7) || base != start + GRANULE || size != GRANULE);
    CHECK(cuPointerGetAttribute(&base, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, start + GRANULE) || base != start);
    CHECK(cuMemRetainAllocationHandle(&handle, (void *)start) != CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemRetainAllocationHandle(&handle, r->send) != CUDA_ERROR_INVALID_VALUE);
    if (!r->odd) CHECK(cuMemRelease(retained));
    CHECK(cuMemUnmap(start + GRANULE, GRANULE) || cuMemAddressFree(start, SEGMENTS * GRANULE));
}

CASE(physical_memory_takes_room_until_it_is_unmapped) {
    size_t before, mapped, after, total;
    CUdeviceptr start = reserve();
    CHECK(cuMemGetInfo(&before, &total));
    map_new(r, start, GRANULE);
    CHECK(cuMemGetInfo(&mapped, &total));
    discard(start, GRANULE);
    CHECK(cuMemGetInfo(&after, &total) || mapped != before - GRANULE || after != before);
}
