/* The ops of ncclRedOpCreatePreMulSum. A call takes a copy of its op, so the hub knows none and a destroy affects no call. */
#ifndef ALLCHECK_NCCL_PREMUL_H
#define ALLCHECK_NCCL_PREMUL_H

#include "comm.h"

/* Makes a call whose op is not built in a sum with a scalar. Returns whether the op suits it, and reports it otherwise. */
HIDDEN bool premul_resolve(const char *function, const struct ncclComm *comm, struct call *call);

/* Returns the bytes in an element, or 0 if there is no such type. */
HIDDEN size_t size_of_type(int64_t type);

#endif
