/* A correct program, in which rank 0 waits in a sync until rank 1 has read a line. */
#define RANKS 2
#include "ranks.h"

static void body(struct rank *r) {
    if (r->number == 1) getchar();
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream));
    if (r->number == 0) puts("rank 0 waits");
    expect_sum(r, r->recv);
}
