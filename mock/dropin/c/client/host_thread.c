#define _GNU_SOURCE
#include "host_thread.h"

#include <pthread.h>

#include "memory.h"
#include "pageable.h"
#include "results.h"
#include "threads.h"

/* The mutex guards the two flags. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t woken = PTHREAD_COND_INITIALIZER;
static bool is_started, should_ask;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

static void reset_in_child(void) {
    is_started = false;
    should_ask = false;
    woken = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    unlock();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, reset_in_child); }

/* Only a GPU's memory is reached through the hub. That knows which bytes of a buffer the copy is about, so the request need only say how many. */
static enum copy_fault copy(void *to, const void *from, size_t size) {
    enum copy_fault fault = find_copy_fault(to, from, size);
    if (fault != FAULT_NONE) return fault;
    if (acmock_location(to) >= 0) {
        struct write_request request = {.target.size = (int64_t)size};
        acmock_ask_with(write_request(&request), NULL, (struct payload){.outgoing = from, .size = size});
    } else if (acmock_location(from) >= 0) {
        struct read_request request = {.source.size = (int64_t)size};
        acmock_ask_with(read_request(&request), NULL, (struct payload){.incoming = to, .size = size});
    } else {
        memmove(to, from, size);
    }
    return FAULT_NONE;
}

static enum copy_fault make_call(struct host_call call, enum status of_stream) {
    void *argument = (void *)(uintptr_t)call.argument;
    switch (call.kind) {
    case HOST_FUNCTION: ((void (*)(void *))(uintptr_t)call.function)(argument); break;
    case HOST_CALLBACK:
        ((void (*)(void *, int, void *))(uintptr_t)call.function)((void *)(uintptr_t)call.stream, acmock_gpu_result(of_stream), argument);
        break;
    case HOST_COPY: return copy((void *)(uintptr_t)call.target, argument, (size_t)call.size);
    }
    return FAULT_NONE;
}

static void make_all_calls(void) {
    enum copy_fault fault = FAULT_NONE;
    for (;;) {
        struct reply reply = ASK(next_host_call, NULL, .fault = fault);
        if (reply.status != STATUS_OK || reply.result.host_call.kind == HOST_NOTHING) return;
        fault = make_call(reply.result.host_call, (enum status)reply.result.number);
    }
}

static void *serve(void *unused UNUSED) {
    connection_be_patient();
    pthread_setname_np(pthread_self(), "allcheck-host");
    for (;;) {
        lock();
        while (!should_ask) pthread_cond_wait(&woken, &mutex);
        should_ask = false;
        unlock();
        make_all_calls();
    }
    return NULL;
}

struct reply waking_host(struct reply reply) {
    if (!reply.result.wakes_host) return reply;
    lock();
    if (!is_started) is_started = acmock_start_thread(serve, NULL);
    if (!is_started) reply.status = STATUS_NO_MEMORY;
    should_ask = true;
    pthread_cond_signal(&woken);
    unlock();
    return reply;
}
