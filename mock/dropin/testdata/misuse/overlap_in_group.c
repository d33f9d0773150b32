/* want: ^rank 1: two calls of one group, which run in no fixed order, use the same bytes\n +send.* at @1 reads\n +recv.* at @2 writes */
#include "../ranks.h"

static void body(struct rank *r) {
    int left = (r->number + RANKS - 1) % RANKS;
    CHECK(ncclGroupStart());
    CHECK(ncclSend(r->send, COUNT, ncclInt, (r->number + 1) % RANKS, r->comm, r->stream)); /* @1 */
    CHECK(ncclRecv(r->send + COUNT - r->odd, COUNT, ncclInt, left, r->comm, r->stream)); /* @2 */
    CHECK(ncclGroupEnd());
    expect(r, r->send + COUNT, left, 1);
}
