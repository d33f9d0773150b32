/* want: ^deadlock */
/* want: recv.* at @1 */
#include "../ranks.h"

static void note(void *done) { *(bool *)done = true; }

/* The library's thread, which waits for the stream to reach the function, must not keep the deadlock from being proved. */
static void body(struct rank *r) {
    bool done = false;
    int next = (r->number + 1) % RANKS, previous = (r->number + RANKS - 1) % RANKS;
    CHECK(ncclGroupStart());
    CHECK(ncclRecv(r->recv, COUNT, ncclInt, previous, r->comm, r->stream)); /* @1 */
    if (!r->wrong) CHECK(ncclSend(r->send, COUNT, ncclInt, next, r->comm, r->stream));
    CHECK(ncclGroupEnd());
    CHECK(cudaLaunchHostFunc(r->stream, note, &done));
    expect(r, r->recv, previous, 1);
    CHECK(!done);
}
