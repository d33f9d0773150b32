/* want: ^rank 1: all-reduce.* at @2: fill\(4000 bytes\) at @1 writes its send buffer on another stream */
#include "../ranks.h"

static void body(struct rank *r) {
    cudaEvent_t filled;
    CHECK(cudaEventCreateWithFlags(&filled, cudaEventDisableTiming));
    CHECK(cudaMemset(r->send, 1, BYTES)); /* @1 */
    CHECK(cudaEventRecord(filled, NULL));
    if (!r->odd) CHECK(cudaStreamWaitEvent(r->stream, filled, 0));
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @2 */
    expect(r, r->recv, RANKS * 0x01010101, 0);
    CHECK(cudaEventDestroy(filled));
}
