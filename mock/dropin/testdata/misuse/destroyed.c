/* want: ^rank 1: all-reduce.* at @2: the communicator was already destroyed at @1 */
#include "../ranks.h"

static void body(struct rank *r) {
    ncclComm_t own;
    CHECK(ncclCommSplit(r->comm, r->number, 0, &own, NULL));
    if (r->odd) CHECK(ncclCommDestroy(own)); /* @1 */
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, own, r->stream)); /* @2 */
    expect(r, r->recv, r->number, 1);
    CHECK(ncclCommDestroy(own));
}
