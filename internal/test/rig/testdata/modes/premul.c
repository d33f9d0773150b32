/* The mode of PreMulSum. Every rank's input is 1. */
#include "modes.h"

static ncclComm_t comm;
static float *input, *outputs, *device_scalar;

static ncclRedOp_t times(float factor) {
    ncclRedOp_t op;
    CHECK(ncclRedOpCreatePreMulSum(&op, &factor, ncclFloat, ncclScalarHostImmediate, comm));
    return op;
}

static ncclRedOp_t times_device_scalar(void) {
    ncclRedOp_t op;
    CHECK(ncclRedOpCreatePreMulSum(&op, device_scalar, ncclFloat, ncclScalarDevice, comm));
    return op;
}

static ncclResult_t sum_into(size_t slot, ncclRedOp_t op) { return ncclAllReduce(input, outputs + slot * count, count, ncclFloat, op, comm, stream); }

static void expect_factor(size_t slot, float factor) { expect(outputs + slot * count, count, factor * (float)ranks, "the PreMulSum"); }

static void keep_two_alive(void) {
    fill(device_scalar, 1, 3);
    ncclRedOp_t on_host = times(2), on_device = times_device_scalar();
    CHECK(await(sum_into(0, on_host), comm));
    CHECK(await(sum_into(1, on_device), comm));
    CHECK(ncclRedOpDestroy(on_host, comm));
    expect_factor(0, 2);
    expect_factor(1, 3);
    CHECK(ncclRedOpDestroy(on_device, comm));
}

/* NCCL gives the second op the value of the first. */
static void destroy_within_group(void) {
    CHECK(ncclGroupStart());
    for (size_t slot = 0; slot < 2; slot++) {
        ncclRedOp_t op = times(4 + (float)slot);
        CHECK(sum_into(slot, op));
        CHECK(ncclRedOpDestroy(op, comm));
    }
    CHECK(await(ncclGroupEnd(), comm));
    expect_factor(0, 4);
    expect_factor(1, 5);
}

static void destroy_before_replay(void) {
    ncclRedOp_t op = times_device_scalar();
    begin_capture();
    CHECK(await(sum_into(0, op), comm));
    cudaGraphExec_t exec = end_capture();
    CHECK(ncclRedOpDestroy(op, comm));
    fill(device_scalar, 1, 6);
    CHECK(cudaGraphLaunch(exec, stream));
    expect_factor(0, 6);
    CHECK(cudaGraphExecDestroy(exec));
}

void premul(void) {
    comm = connect_all(non_blocking());
    CHECK(cudaMalloc((void **)&input, 3 * count * sizeof *input));
    CHECK(ncclMemAlloc((void **)&device_scalar, sizeof(double)));
    outputs = input + count;
    fill(input, count, 1);
    keep_two_alive();
    destroy_within_group();
    destroy_before_replay();
    disconnect(comm);
    CHECK(ncclMemFree(device_scalar));
    CHECK(cudaFree(input));
}
