/* want: ^deadlock.*\n +rank 0 +send.* at @1 .*waits for rank 1, whose recv.* at @2 is queued.*\n +rank 1 +send.* at @1 .*waits for rank 0 */
#define RANKS 2
#include "../ranks.h"

static void body(struct rank *r) {
    if (!r->wrong) CHECK(ncclGroupStart());
    CHECK(ncclSend(r->send, COUNT, ncclInt, 1 - r->number, r->comm, r->stream)); /* @1 */
    CHECK(ncclRecv(r->recv, COUNT, ncclInt, 1 - r->number, r->comm, r->stream)); /* @2 */
    if (!r->wrong) CHECK(ncclGroupEnd());
    expect(r, r->recv, 1 - r->number, 1);
}
