/* want: at call 1 .*the call differs\n +ranks 0,2 +all-reduce.*@2\n +rank 1 +broadcast.*@1 */
#include "../ranks.h"

static void share(struct rank *r) { CHECK(ncclBroadcast(r->send, r->recv + COUNT, COUNT, ncclInt, 0, r->comm, r->stream)); } /* @1 */

static void body(struct rank *r) {
    if (r->odd) share(r);
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @2 */
    if (!r->odd) share(r);
    expect_sum(r, r->recv);
    expect(r, r->recv + COUNT, 0, 1);
}
