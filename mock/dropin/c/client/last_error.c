#include "last_error.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

#include "tests.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char last_error[MAX_ERROR];
/* The test in which it was set. */
static uint64_t test_id;
/* The result of CUDA's or HIP's that it came with, or 0. */
static _Atomic int explained_result;
/* Whether this thread's current call has set it. */
static __thread bool is_of_this_call;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, unlock); }

const char *acmock_last_error(void) { return __atomic_load_n(&test_id, __ATOMIC_RELAXED) == acmock_test_id() ? last_error : ""; }

void acmock_set_last_error(const char *text) {
    __atomic_store_n(&test_id, acmock_test_id(), __ATOMIC_RELAXED);
    lock();
    snprintf(last_error, sizeof last_error, "%s", text);
    explained_result = 0;
    unlock();
    is_of_this_call = true;
}

void acmock_begin_call(void) { is_of_this_call = false; }

int acmock_note_result(int result) {
    if (result == 0) return result;
    if (is_of_this_call) explained_result = result;
    else if (explained_result == result) explained_result = 0;
    return result;
}

const char *last_error_for(int result) { return explained_result == result ? acmock_last_error() : ""; }
