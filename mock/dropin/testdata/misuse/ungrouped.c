/* want: ^deadlock: one thread drives ranks 0-1 .*ncclGroupStart.*\n +rank 0 +all-reduce.* at @1\n +rank 1 +all-reduce.* at @2 */
#define RANKS 1
#include "../ranks.h"

/* Under "threads" the main thread has made a call too, so the mock cannot rule out a pool of threads. only: processes */
static void body(struct rank *r) {
    ncclComm_t comms[2];
    cudaStream_t stream;
    int *buffer;
    CHECK(ncclCommInitAll(comms, 2, NULL));
    CHECK(cudaSetDevice(1) || cudaStreamCreate(&stream) || cudaMalloc((void **)&buffer, BYTES) || cudaMemset(buffer, 0, BYTES) || cudaSetDevice(0));
    if (!r->wrong) CHECK(ncclGroupStart());
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, comms[0], r->stream)); /* @1 */
    CHECK(ncclAllReduce(buffer, buffer, COUNT, ncclInt, ncclSum, comms[1], stream)); /* @2 */
    if (!r->wrong) CHECK(ncclGroupEnd());
    expect_sum(r, r->recv);
    CHECK(ncclCommDestroy(comms[0]) || ncclCommDestroy(comms[1]) || cudaFree(buffer) || cudaStreamDestroy(stream));
}
