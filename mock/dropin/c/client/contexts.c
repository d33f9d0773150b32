#include "contexts.h"

#include <pthread.h>
#include <stdlib.h>

/* A context that a push has covered. */
struct covered {
    struct context *context;
    struct covered *below;
};

static __thread struct context *current;
static __thread struct covered *covered;

static atomic_bool is_started;

/* The mutex guards the list of all contexts, the count of ids, and every change in a context's life. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct context *newest;
static uint64_t last_id;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, unlock); }

void acmock_start_driver(void) { is_started = true; }

bool acmock_driver_is_started(void) { return is_started; }

/* Needs the mutex. */
static struct context *add(int gpu, bool is_primary) {
    struct context *context = calloc(1, sizeof *context);
    if (context == NULL) abort();
    context->gpu = gpu;
    context->is_primary = is_primary;
    context->older = newest;
    acmock_reset_settings(&context->settings);
    newest = context;
    return context;
}

/* Needs the mutex. */
static void activate(struct context *context) {
    if (context->is_active) return;
    context->id = ++last_id;
    context->is_active = true;
}

struct context *acmock_primary_context(int gpu) {
    lock();
    struct context *context = newest;
    while (context != NULL && !(context->is_primary && context->gpu == gpu)) context = context->older;
    if (context == NULL) context = add(gpu, true);
    unlock();
    return context;
}

struct context *acmock_create_context(int gpu, unsigned flags) {
    lock();
    struct context *context = add(gpu, false);
    context->settings.flags = flags;
    activate(context);
    unlock();
    return context;
}

struct context *acmock_find_context(const void *handle) {
    lock();
    struct context *context = newest;
    while (context != NULL && context != handle) context = context->older;
    unlock();
    return context;
}

bool acmock_shares_gpu(const struct context *context) {
    lock();
    const struct context *other = newest;
    while (other != NULL && !(other != context && other->gpu == context->gpu && other->is_active)) other = other->older;
    unlock();
    return other != NULL;
}

void acmock_retain_context(struct context *primary) {
    lock();
    activate(primary);
    primary->retains++;
    unlock();
}

void acmock_hold_for_runtime(struct context *primary) {
    if (primary->is_held_by_runtime) return;
    acmock_start_driver();
    lock();
    activate(primary);
    primary->is_held_by_runtime = true;
    unlock();
}

enum release acmock_release_context(struct context *primary) {
    enum release outcome = RELEASE_UNBALANCED;
    lock();
    if (primary->retains > 0) {
        primary->retains--;
        outcome = primary->retains > 0 || primary->is_held_by_runtime ? RELEASE_STILL_HELD : RELEASE_LAST;
    }
    unlock();
    return outcome;
}

void acmock_deactivate_context(struct context *context) {
    lock();
    context->is_active = false;
    context->is_held_by_runtime = false;
    acmock_reset_settings(&context->settings);
    unlock();
}

struct context *acmock_context(void) { return current; }

void acmock_push_context(struct context *context) {
    if (current != NULL) {
        struct covered *top = malloc(sizeof *top);
        if (top == NULL) abort();
        *top = (struct covered){.context = current, .below = covered};
        covered = top;
    }
    current = context;
}

struct context *acmock_pop_context(void) {
    struct context *popped = current;
    struct covered *top = covered;
    current = NULL;
    if (top != NULL) {
        current = top->context;
        covered = top->below;
        free(top);
    }
    return popped;
}

void acmock_replace_context(struct context *context) { current = context; }
