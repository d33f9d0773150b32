/* want: ranks disagree at call 1 on group "world": the count differs\n +ranks 0,2 +all-reduce\(sum, int32 x 1000\)  @1\n +rank 1 +all-reduce\(sum, int32 x 998\)  @2 */
#include "../ranks.h"

static void body(struct rank *r) {
    if (r->number != 1) CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    else CHECK(ncclAllReduce(r->send, r->recv, r->wrong ? COUNT - 2 : COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @2 */
    expect_sum(r, r->recv);
}
