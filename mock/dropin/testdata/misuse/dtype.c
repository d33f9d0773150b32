/* want: the dtype differs\n +ranks 0,2 +all-reduce\(sum, int32 x 1000\)  @1\n +rank 1 +all-reduce\(sum, float32 x 1000\)  @1 */
#include "../ranks.h"

static void body(struct rank *r) {
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, r->odd ? ncclFloat : ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    expect_sum(r, r->recv);
}
