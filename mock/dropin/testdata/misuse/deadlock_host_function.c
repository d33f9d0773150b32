/* want: ^deadlock: every thread of the program is blocked, and a sync at .* cannot end: the host function at @1 of rank 1 has not returned */
#include <semaphore.h>

#include "../ranks.h"

static void await_post(void *gate) { sem_wait(gate); }

static void body(struct rank *r) {
    sem_t gate;
    sem_init(&gate, 0, 0);
    if (r->number == 1) CHECK(cudaLaunchHostFunc(r->stream, await_post, &gate)); /* @1 */
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream));
    if (!r->odd) sem_post(&gate);
    expect_sum(r, r->recv);
}
