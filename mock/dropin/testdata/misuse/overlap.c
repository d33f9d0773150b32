/* want: ^rank 1 at @1: all-reduce.*: the send and recv buffers overlap, and not in the in-place form */
#include "../ranks.h"

static void body(struct rank *r) {
    CHECK(ncclAllReduce(r->send, r->send + r->odd, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    expect_sum(r, r->send);
}
