/* Contexts. Each GPU has its primary one, and there are no others. */
#ifndef ALLCHECK_CUDA_CONTEXTS_H
#define ALLCHECK_CUDA_CONTEXTS_H

#include "api.h"

/* Returns CUDA_SUCCESS if the driver is initialized, and the thread's current context is retained. */
HIDDEN CUresult check_context(void);
/* The same, if the caller's arguments are valid too. */
HIDDEN CUresult check_arguments(bool are_valid);

#endif
