/* A correct program, in which rank 0 waits while rank 1 and its helpers pass work around. Nearly always, each of them is asleep on a lock. */
#define RANKS 2
#include "ranks.h"

#include <semaphore.h>
#include <time.h>

/* The test looks at the program every 5 ms. */
enum { HELPERS = 32, MILLISECONDS = 400 };
static sem_t turns[HELPERS];
static long long end;
static bool over;

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000LL + time.tv_nsec / 1000000;
}

static void *pass_on(void *number) {
    intptr_t own = (intptr_t)number;
    for (bool last = false; !last;) {
        CHECK(sem_wait(&turns[own]));
        over = over || now() > end;
        last = over;
        CHECK(sem_post(&turns[(own + 1) % HELPERS]));
    }
    return NULL;
}

static void body(struct rank *r) {
    pthread_t helpers[HELPERS];
    if (r->number == 1) {
        end = now() + MILLISECONDS;
        for (int i = 0; i < HELPERS; i++) CHECK(sem_init(&turns[i], 0, i == 0));
        for (intptr_t i = 0; i < HELPERS; i++) CHECK(pthread_create(&helpers[i], NULL, pass_on, (void *)i));
        for (int i = 0; i < HELPERS; i++) CHECK(pthread_join(helpers[i], NULL));
    }
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream));
    expect_sum(r, r->recv);
}
