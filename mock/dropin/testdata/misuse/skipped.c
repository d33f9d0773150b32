/* want: ranks 0,2 +all-reduce.*@1\n +rank 1 +destroyed the communicator without making this call  ranks.h:\d+ */
#include "../ranks.h"

static void body(struct rank *r) {
    if (r->odd) return;
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    expect_sum(r, r->recv);
}
