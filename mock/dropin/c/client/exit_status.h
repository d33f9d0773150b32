/* Tells the hub how the process ends, so that it can tell an exit from a death. */
#ifndef ALLCHECK_EXIT_STATUS_H
#define ALLCHECK_EXIT_STATUS_H

/* Sees that the hub gets the status when this process, though not a child of it, calls exit. It may be called any number of times. */
void acmock_announce_exit(void);

/* Does now what that has arranged, for a process that is about to call _exit. */
void acmock_tell_of_exit(int status);

#endif
