/* Keeps the program from changing its environment while the client reads it. See client/environment.h. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "../client/environment.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void allcheck_lock_environment(void) { pthread_mutex_lock(&mutex); }
void allcheck_unlock_environment(void) { pthread_mutex_unlock(&mutex); }

/* The thread that held it is not in the child. */
static void unlock_in_child(void) { pthread_mutex_init(&mutex, NULL); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, unlock_in_child); }

/* These are the two functions that may move the list of variables, and free the old one. */

int setenv(const char *name, const char *value, int overwrite) {
    __typeof__(setenv) *next = dlsym(RTLD_NEXT, "setenv");
    allcheck_lock_environment();
    int result = next(name, value, overwrite);
    allcheck_unlock_environment();
    return result;
}

int putenv(char *entry) {
    __typeof__(putenv) *next = dlsym(RTLD_NEXT, "putenv");
    allcheck_lock_environment();
    int result = next(entry);
    allcheck_unlock_environment();
    return result;
}
