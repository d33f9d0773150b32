/* Handing a program the communicator that a split or a shrink has made. */
#ifndef ALLCHECK_NCCL_CHILD_H
#define ALLCHECK_NCCL_CHILD_H

#include "comm.h"

/* Ends the parent's split: it waits or polls for the child, and stores that where the caller wants it. */
HIDDEN enum status child_finish(struct ncclComm *parent, enum mode mode, site where);

/* For a parent that does not block. NCCL's own thread stores the child whether or not the parent is polled, and PyTorch waits for
 * just that, so this starts a thread which does the same. The parent stays busy until it is polled. */
HIDDEN void child_store_when_ready(struct ncclComm *parent);

#endif
