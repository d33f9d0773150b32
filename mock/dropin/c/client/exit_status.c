#include "exit_status.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "hub.h"

/* Only glibc has this. Elsewhere each exit is judged as an _exit is. */
extern int on_exit(void (*handler)(int status, void *argument), void *argument) __attribute__((weak));

/* The process that has asked for the announcement. A child inherits the handler, and may never have used the mock. */
static pid_t announcer;

void acmock_tell_of_exit(int status) {
    if (__atomic_load_n(&announcer, __ATOMIC_RELAXED) != getpid()) return;
    /* One that has failed does not wait, since its peers may never come. */
    if ((status & 0xff) == 0) ASK(sync_framework, NULL);
    ASK(exiting, NULL, .status = status & 0xff);
}

static void tell_hub(int status, void *argument UNUSED) { acmock_tell_of_exit(status); }

static void add_handler(void) {
    if (on_exit != NULL) on_exit(tell_hub, NULL);
}

void acmock_announce_exit(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    __atomic_store_n(&announcer, getpid(), __ATOMIC_RELAXED);
    pthread_once(&once, add_handler);
}
