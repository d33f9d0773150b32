/* want: first.*ncclGroupStart: the test ended with the group still open, at @1 */
#include "../ranks.h"

static void body(struct rank *r) {
    setenv("ALLCHECK_CURRENT_TEST", "first", 1);
    if (r->number == 1) {
        CHECK(ncclGroupStart()); /* @1 */
        CHECK(ncclBcast(r->recv, COUNT, ncclInt, 0, r->comm, r->stream));
    }
    setenv("ALLCHECK_CURRENT_TEST", "second", 1);
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream));
    expect_sum(r, r->recv);
}
