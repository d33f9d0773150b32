/* want: ^rank 1: read at @2: all-reduce.* at @1 writes these bytes, and its stream has not been synced */
#include "../ranks.h"

static void body(struct rank *r) {
    int first = -1;
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    if (!r->odd) CHECK(cudaStreamSynchronize(r->stream));
    CHECK(cudaMemcpy(&first, r->recv, sizeof first, cudaMemcpyDeviceToHost)); /* @2 */
    CHECK(first != 3);
}
