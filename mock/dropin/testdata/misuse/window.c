/* want: the call differs\n +ranks 0,2 +window-register\(symmetric\)  @1\n +rank 1 +all-reduce.*@2 */
#include "../ranks.h"

static void body(struct rank *r) {
    void *buffer;
    ncclWindow_t window = NULL;
    CHECK(ncclMemAlloc(&buffer, BYTES));
    if (!r->odd) CHECK(ncclCommWindowRegister(r->comm, buffer, BYTES, &window, NCCL_WIN_COLL_SYMMETRIC)); /* @1 */
    CHECK(ncclAllReduce(r->send, r->send, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @2 */
    expect_sum(r, r->send);
    CHECK(ncclCommWindowDeregister(r->comm, window));
    CHECK(ncclMemFree(buffer));
}
