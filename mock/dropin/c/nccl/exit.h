/* Tells the hub how the process ends, so that it can tell an exit from a death. */
#ifndef ALLCHECK_NCCL_EXIT_H
#define ALLCHECK_NCCL_EXIT_H

#include "../attributes.h"

/* Sees that the hub gets the status when this process, though not a child of it, calls exit. It may be called any number of times. */
HIDDEN void announce_exit(void);

#endif
