/* want: ^rank 1 at @1: all-gather\(int32 x 1000\): the recv buffer is too short: 11996 bytes, want 12000 */
#include "../ranks.h"

static void body(struct rank *r) {
    CHECK(ncclAllGather(r->send, r->recv + r->odd, COUNT, ncclInt, r->comm, r->stream)); /* @1 */
    expect(r, r->recv + 2 * COUNT, 2, 1);
}
