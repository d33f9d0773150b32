/* Reads pinned memory after a sync of the wrong stream. The mock cannot see that read, and its copies are quick enough to hide it. */
#include "ranks.h"

static void body(struct rank *r) {
    int *pinned;
    CHECK(cudaMallocHost((void **)&pinned, sizeof *pinned));
    *pinned = -1;
    CHECK(cudaMemcpyAsync(pinned, r->send, sizeof *pinned, cudaMemcpyDeviceToHost, r->stream));
    CHECK(cudaStreamSynchronize(r->wrong ? NULL : r->stream));
    printf("rank %d read %s\n", r->number, *pinned == r->number ? "its copy" : "too soon");
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream));
    expect_sum(r, r->recv);
    CHECK(cudaFreeHost(pinned));
}
