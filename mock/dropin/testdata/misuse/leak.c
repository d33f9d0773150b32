/* want: ^rank 1 exited, and never released:(\n.*){3}$ */
/* want: 1 x communicator, created at @1 */
/* want: 1 x buffer of 64 bytes, created at @2 */
/* want: 1 x stream, created at @3 */
#include "../ranks.h"

static void body(struct rank *r) {
    ncclComm_t other;
    cudaStream_t stream;
    void *buffer;
    CHECK(ncclCommSplit(r->comm, 0, 0, &other, NULL)); /* @1 */
    CHECK(cudaMalloc(&buffer, 64)); /* @2 */
    CHECK(cudaStreamCreate(&stream)); /* @3 */
    if (!r->odd) CHECK(ncclCommDestroy(other) || cudaFree(buffer) || cudaStreamDestroy(stream));
}
