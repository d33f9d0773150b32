/* want: ^deadlock */
/* want: all-reduce.* at @1 */
/* want: rank 1.* blocked in a sync at @4 */
/* want: all-reduce.* at @3 */
#define RANKS 2
#include "../ranks.h"

/* Each rank waits for its first call before it makes the one that the other needs. */
static void body(struct rank *r) {
    ncclComm_t other;
    CHECK(ncclCommSplit(r->comm, 0, r->number, &other, NULL));
    if (r->odd) {
        CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, other, r->stream)); /* @3 */
        CHECK(cudaStreamSynchronize(r->stream)); /* @4 */
    }
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    CHECK(cudaStreamSynchronize(r->stream));
    if (!r->odd) CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, other, r->stream));
    expect_sum(r, r->recv);
    CHECK(ncclCommDestroy(other));
}
