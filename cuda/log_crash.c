//go:build linux && cgo

/* The last lines of the library's log are the ones that explain a crash, and no Go code runs after one. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "calls.h"

/* The library's log, the user's, and how much of the first Go has read. */
static int log_file, user_file;
static int64_t read_to;
/* Go's handlers, by signal. */
static struct sigaction earlier_actions[NSIG];

void ac_log_is_read_to(int64_t offset) { __atomic_store_n(&read_to, offset, __ATOMIC_RELAXED); }

/* Copies whatever Go has not read, whatever its level. It makes only calls that are safe in a signal handler. */
static void copy_unread(void) {
    char buffer[1024];
    int saved_errno = errno;
    int64_t offset = __atomic_load_n(&read_to, __ATOMIC_RELAXED);
    for (;;) {
        ssize_t size = pread(log_file, buffer, sizeof buffer, offset);
        if (size <= 0) break;
        ssize_t written = write(user_file, buffer, (size_t)size);
        if (written != size) break;
        offset += size;
    }
    ac_log_is_read_to(offset);
    errno = saved_errno;
}

static void on_crash(int number, siginfo_t *info, void *context) {
    copy_unread();
    earlier_actions[number].sa_sigaction(number, info, context);
}

void ac_copy_log_on_crash(int from, int to) {
    const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};
    log_file = from;
    user_file = to;
    atexit(copy_unread);
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++) {
        struct sigaction *earlier = &earlier_actions[crashes[i]];
        if (sigaction(crashes[i], NULL, earlier) != 0) continue;
        if ((earlier->sa_flags & SA_SIGINFO) == 0) continue; /* there is no handler of Go's to pass the signal on to */
        /* Go's handler is then called with the stack and the mask that it asked for. */
        struct sigaction action = *earlier;
        action.sa_sigaction = on_crash;
        sigaction(crashes[i], &action, NULL);
    }
}
