/* NCCL's results. */
#ifndef ALLCHECK_NCCL_ERRORS_H
#define ALLCHECK_NCCL_ERRORS_H

#include "api.h"

/* Returns the result that stands for a reply's status. */
HIDDEN ncclResult_t nccl_result(enum status status);

/* NCCL's split, shrink and grow return success even while they are in progress. */
static inline ncclResult_t success_if_in_progress(ncclResult_t result) { return result == ncclInProgress ? ncclSuccess : result; }

/* Returns whether an argument of the function is there, and reports one that is NULL. Its name is as in "the id". */
HIDDEN bool is_given(const void *argument, const char *name, const char *function, site where);

#endif
