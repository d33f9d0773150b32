/* want: the count differs\n +rank 0 +send\(int32 x 1000, to 1\)  @1\n +rank 1 +recv\(int32 x 999, from 0\)  @2 */
#include "../ranks.h"

static void body(struct rank *r) {
    if (r->number == 0) CHECK(ncclSend(r->send, COUNT, ncclInt, 1, r->comm, r->stream)); /* @1 */
    if (r->number != 1) return;
    CHECK(ncclRecv(r->recv, COUNT - r->wrong, ncclInt, 0, r->comm, r->stream)); /* @2 */
    expect(r, r->recv, 0, 1);
}
