/* want: ^rank 1: all-reduce.* at @1: the recv buffer is not device or pinned memory */
#include "../ranks.h"

static void body(struct rank *r) {
    int pageable[COUNT], *pinned;
    CHECK(cudaMallocHost((void **)&pinned, BYTES));
    CHECK(ncclAllReduce(r->send, r->odd ? pageable : pinned, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    expect_sum(r, pinned);
    CHECK(cudaFreeHost(pinned));
}
