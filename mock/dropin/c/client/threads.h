/* The threads that the mock's libraries start for themselves. */
#ifndef ALLCHECK_THREADS_H
#define ALLCHECK_THREADS_H

#include <stdbool.h>

/* Starts a detached thread, which takes none of the signals that are sent to the process. Returns whether it could. */
bool acmock_start_thread(void *(*run)(void *), void *argument);

#endif
