/* want: ^deadlock.*\n +rank 0 +all-reduce.* at @1 on group "world" waits for rank 1, whose all-reduce.* at @2 .*\n +rank 1 +all-reduce.* at @1 on group "#2 of ranks 0-1" */
#define RANKS 2
#include "../ranks.h"

static void body(struct rank *r) {
    ncclComm_t other;
    CHECK(ncclCommSplit(r->comm, 0, r->number, &other, NULL));
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->odd ? other : r->comm, r->stream)); /* @1 */
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->odd ? r->comm : other, r->stream)); /* @2 */
    expect_sum(r, r->recv);
    CHECK(ncclCommDestroy(other));
}
