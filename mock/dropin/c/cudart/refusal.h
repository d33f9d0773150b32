/* What a function that the mock lacks does. This header leaves out CUDA's own, with whose declarations absent.c disagrees. */
#ifndef ALLCHECK_CUDART_REFUSAL_H
#define ALLCHECK_CUDART_REFUSAL_H

#include "../attributes.h"

/* Reports the feature as unsupported, and returns cudaErrorNotSupported as the thread's last error. The advice may be NULL. */
HIDDEN int runtime_refuse(const void *return_address, const char *feature, const char *advice);

#endif
