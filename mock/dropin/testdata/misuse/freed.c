/* want: ^rank 1: all-reduce.* at @2: the recv buffer was already freed at @1 */
#include "../ranks.h"

static void body(struct rank *r) {
    int *sum;
    CHECK(cudaMalloc((void **)&sum, BYTES));
    if (r->odd) CHECK(cudaFree(sum)); /* @1 */
    CHECK(ncclAllReduce(r->send, sum, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @2 */
    expect_sum(r, sum);
    CHECK(cudaFree(sum));
}
