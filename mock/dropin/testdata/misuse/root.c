/* want: the root differs\n +ranks 0,2 +broadcast\(.*root 2\)  @1\n +rank 1 +broadcast\(.*root 1\)  @1 */
#include "../ranks.h"

static void body(struct rank *r) {
    CHECK(ncclBroadcast(r->send, r->recv, COUNT, ncclInt, r->odd ? r->number : 2, r->comm, r->stream)); /* @1 */
    expect(r, r->recv, 2, 1);
}
