/* The program's own memory once it is registered. Each function checks its own arguments. */
#ifndef ALLCHECK_HOST_MEMORY_H
#define ALLCHECK_HOST_MEMORY_H

#include "../attributes.h"
#include "../protocol.h"
#include "site.h"

/* These two return CUDA's result, which the driver and the runtime number alike. The memory keeps its address and its contents. */
int acmock_register_host(void *start, size_t size, unsigned flags, site where);
int acmock_unregister_host(void *start, site where);

/* Registers an allocation that is lent to the hub, unless another thread has just done so. It belongs to no context, and is no leak. */
HIDDEN void register_lent(char *start, size_t size);

/* Gives the flags with which pinned memory was allocated or registered. */
enum status acmock_host_flags(unsigned *flags, const void *pointer);

#endif
