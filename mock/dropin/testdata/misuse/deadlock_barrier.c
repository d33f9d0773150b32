/* want: ^deadlock: every thread of the program is blocked, and a sync at @2 cannot end: rank 1 never matched call 1 .* at @1 */
#define RANKS 2
#include "../ranks.h"

#include <sys/mman.h>

static pthread_barrier_t *barrier;

__attribute__((constructor)) static void make_barrier(void) {
    pthread_barrierattr_t shared;
    barrier = mmap(NULL, sizeof *barrier, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(pthread_barrierattr_init(&shared) || pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED));
    CHECK(pthread_barrier_init(barrier, &shared, RANKS));
}

/* Half of the cycle is outside NCCL, so the rank that gets an error also leaves the other stuck for good. */
static void body(struct rank *r) {
    if (r->odd) pthread_barrier_wait(barrier);
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
    CHECK(cudaStreamSynchronize(r->stream)); /* @2 */
    if (!r->odd) pthread_barrier_wait(barrier);
    expect_sum(r, r->recv);
}
