/* want: ^rank 1 exited with calls pending: it never waited for all-reduce.* at @1 */
#include "../ranks.h"

/* With threads, the exit takes the other ranks along. only: processes */
static void body(struct rank *r) {
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    if (r->odd) exit(0);
    expect_sum(r, r->recv);
}
