/* want: the op differs\n +ranks 0,2 +all-reduce\(max, .*@1\n +rank 1 +all-reduce\(min, .*@1 */
#include "../ranks.h"

static void body(struct rank *r) {
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, r->odd ? ncclMin : ncclMax, r->comm, r->stream)); /* @1 */
    expect(r, r->recv, RANKS - 1, 1);
}
