/* Handing a program the communicator that a split or a shrink has made, while the program does something else. */
#ifndef ALLCHECK_NCCL_CHILD_H
#define ALLCHECK_NCCL_CHILD_H

#include "comm.h"

/* For a parent that does not block. NCCL's own thread stores the child whether or not the parent is polled, and PyTorch waits for
 * just that, so this starts a thread which does the same. The parent stays busy until it is polled. */
HIDDEN void child_store_when_ready(struct ncclComm *parent);

#endif
