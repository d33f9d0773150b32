/* want: ^deadlock.*\n +rank 0 +send.* at @1 .*waits for rank 1, whose recv.* at @4 is queued.*\n +rank 1 +send.* at @3 .*waits for rank 0, whose recv.* at @2 */
#define RANKS 2
#include "../ranks.h"

/* Each rank's second call is on another stream, behind an event. */
static void body(struct rank *r) {
    cudaStream_t side;
    cudaEvent_t first;
    CHECK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    CHECK(cudaEventCreate(&first));
    if (r->number == 0) CHECK(ncclSend(r->send, COUNT, ncclInt, 1, r->comm, side)); /* @1 */
    else if (r->wrong) CHECK(ncclSend(r->send, COUNT, ncclInt, 0, r->comm, side)); /* @3 */
    else CHECK(ncclRecv(r->recv, COUNT, ncclInt, 0, r->comm, side));
    CHECK(cudaEventRecord(first, side));
    CHECK(cudaStreamWaitEvent(r->stream, first, 0));
    if (r->number == 0) CHECK(ncclRecv(r->recv, COUNT, ncclInt, 1, r->comm, r->stream)); /* @2 */
    else if (r->wrong) CHECK(ncclRecv(r->recv, COUNT, ncclInt, 0, r->comm, r->stream)); /* @4 */
    else CHECK(ncclSend(r->send, COUNT, ncclInt, 0, r->comm, r->stream));
    expect(r, r->recv, 1 - r->number, 1);
    CHECK(cudaEventDestroy(first));
    CHECK(cudaStreamDestroy(side));
}
