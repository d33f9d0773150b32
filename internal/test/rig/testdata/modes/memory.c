/* The modes that differ in their memory. */
#include "modes.h"

static void call_on_registered(ncclComm_t comm, float *memory) {
    void *handle = NULL;
    CHECK(ncclCommRegister(comm, memory, bytes_for_calls(), &handle));
    if (handle == NULL) fail("the registration has no handle");
    call_in_every_way(comm, memory);
    CHECK(ncclCommDeregister(comm, handle));
    call_alone(comm, memory);
}

void registered(void) {
    ncclComm_t comm = connect_all(non_blocking());
    void *of_nccl, *of_cuda;
    CHECK(ncclMemAlloc(&of_nccl, bytes_for_calls()));
    CHECK(cudaMalloc(&of_cuda, bytes_for_calls()));
    call_on_registered(comm, of_nccl);
    call_on_registered(comm, of_cuda);

    fill(of_nccl, count, 1);
    CHECK(await(ncclAllReduce(of_nccl, of_cuda, count, ncclFloat, ncclSum, comm, stream), comm));
    expect(of_cuda, count, (float)ranks, "the all-reduce between the two kinds");
    disconnect(comm);
    CHECK(ncclMemFree(of_nccl));
    CHECK(cudaFree(of_cuda));
}

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 27, 0)

void window(void) {
    ncclComm_t comm = connect_all(non_blocking());
    void *memory;
    CHECK(ncclMemAlloc(&memory, bytes_for_calls()));
    ncclWindow_t handle = NULL;
    CHECK(await(ncclCommWindowRegister(comm, memory, bytes_for_calls(), &handle, NCCL_WIN_COLL_SYMMETRIC), comm));
    if (handle == NULL) fail("there is no window");
    call_in_every_way(comm, memory);
    barrier();
    CHECK(ncclCommWindowDeregister(comm, handle));
    call_alone(comm, memory);
    disconnect(comm);
    CHECK(ncclMemFree(memory));
}

#endif

void host_memory(void) {
    ncclComm_t comm = connect_all(non_blocking());
    void *pinned, *managed;
    CHECK(cudaMallocHost(&pinned, bytes_for_calls()));
    CHECK(cudaMallocManaged(&managed, bytes_for_calls(), cudaMemAttachGlobal));
    call_in_every_way(comm, pinned);
    call_in_every_way(comm, managed);
    disconnect(comm);
    CHECK(cudaFreeHost(pinned));
    CHECK(cudaFree(managed));
}
