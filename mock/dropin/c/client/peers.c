#include "peers.h"

#include <pthread.h>
#include <stdlib.h>

/* It holds ids, so that it matches nothing once either context has ended. */
struct access {
    uint64_t from, to;
    struct access *older;
};

/* The mutex guards the list. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct access *newest;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, unlock); }

/* Needs the mutex. Returns the link to the pair's record, which holds NULL if there is none. */
static struct access **link_to(const struct context *from, const struct context *to) {
    struct access **link = &newest;
    while (*link != NULL && !((*link)->from == from->id && (*link)->to == to->id)) link = &(*link)->older;
    return link;
}

bool acmock_enable_peer(const struct context *from, const struct context *to) {
    lock();
    bool is_new = *link_to(from, to) == NULL;
    if (is_new) {
        struct access *access = malloc(sizeof *access);
        if (access == NULL) abort();
        *access = (struct access){.from = from->id, .to = to->id, .older = newest};
        newest = access;
    }
    unlock();
    return is_new;
}

bool acmock_disable_peer(const struct context *from, const struct context *to) {
    lock();
    struct access **link = link_to(from, to);
    struct access *access = *link;
    bool was_enabled = access != NULL;
    if (was_enabled) *link = access->older;
    unlock();
    free(access);
    return was_enabled;
}
