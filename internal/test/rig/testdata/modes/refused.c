/* The mode of mistakes. The real library refuses each, so the drop-in never hears of it. */
#include "modes.h"

static void misuse_an_op(ncclComm_t comm, float *memory) {
    float factor = 2;
    ncclRedOp_t op;
    CHECK(ncclRedOpCreatePreMulSum(&op, &factor, ncclFloat, ncclScalarHostImmediate, comm));
    REFUSED(ncclAllReduce(memory, memory, 1, ncclInt32, op, comm, stream), ncclInvalidArgument);
    CHECK(ncclRedOpDestroy(op, comm));
    REFUSED(ncclRedOpDestroy(op, comm), ncclInvalidArgument);
}

static void deregister_twice(ncclComm_t comm, float *memory) {
    void *handle;
    CHECK(ncclCommRegister(comm, memory, bytes_for_calls(), &handle));
    CHECK(ncclCommDeregister(comm, handle));
    REFUSED(ncclCommDeregister(comm, handle), ncclInvalidUsage);
}

static void capture_half_a_group(ncclComm_t comm, float *memory) {
    begin_capture();
    CHECK(ncclGroupStart());
    CHECK(ncclAllReduce(memory, memory, 1, ncclFloat, ncclSum, comm, stream));
    REFUSED(ncclAllReduce(memory + 1, memory + 1, 1, ncclFloat, ncclSum, comm, NULL), ncclInvalidUsage);
    REFUSED(ncclGroupEnd(), ncclInvalidUsage);
    CHECK(cudaGraphExecDestroy(end_capture()));
}

void refused(void) {
    ncclComm_t comm = connect_all((ncclConfig_t)NCCL_CONFIG_INITIALIZER);
    void *memory;
    CHECK(cudaMalloc(&memory, bytes_for_calls()));
    misuse_an_op(comm, memory);
    deregister_twice(comm, memory);
    capture_half_a_group(comm, memory);
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 27, 0)
    ncclComm_t child;
    REFUSED(ncclCommShrink(comm, &rank, 1, &child, NULL, NCCL_SHRINK_DEFAULT), ncclInvalidArgument);
#endif
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 32, 0)
    ncclWindow_t handle;
    REFUSED(ncclCommWindowRegister(comm, memory, bytes_for_calls(), &handle, NCCL_WIN_COLL_SYMMETRIC), ncclUnhandledCudaError);
#endif
    CHECK(ncclCommAbort(comm));
    CHECK(cudaFree(memory));
}
