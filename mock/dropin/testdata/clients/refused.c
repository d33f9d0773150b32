/* Rank 1 stops before an all-reduce, without exiting. Unless it is "wrong", that is because the mock lacks a call.
 * If it is, rank 2 makes that call instead, and goes on. */
#include "../ranks.h"

int cuLaunchGrid(void *function, int width, int height);

static void body(struct rank *r) {
    if (r->number == (r->wrong ? 2 : 1)) cuLaunchGrid(NULL, 1, 1);
    if (r->number == 1) pthread_exit(NULL);
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream));
}
