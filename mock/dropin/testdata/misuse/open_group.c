/* want: ^rank 0: exited with calls pending: no ncclGroupEnd followed this one, at @1 */
#define RANKS 1
#include "../ranks.h"

static void body(struct rank *r) {
    CHECK(ncclGroupStart());
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    if (r->wrong) return;
    CHECK(ncclGroupEnd());
    expect_sum(r, r->recv);
}
