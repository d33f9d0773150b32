/* What a function that the mock lacks does. This header leaves out NCCL's own, with whose declarations absent.c disagrees. */
#ifndef ALLCHECK_NCCL_REFUSAL_H
#define ALLCHECK_NCCL_REFUSAL_H

#include "../attributes.h"

/* Reports the function as unsupported, fails the open group, and returns ncclInvalidUsage. */
HIDDEN int nccl_refuse(const void *return_address, const char *function);

#endif
