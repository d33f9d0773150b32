/* The program's own memory once it is registered. Each function checks its own arguments. */
#ifndef ALLCHECK_HOST_MEMORY_H
#define ALLCHECK_HOST_MEMORY_H

#include "../protocol.h"
#include "site.h"

/* These two return CUDA's result, which the driver and the runtime number alike. The memory keeps its address and its contents. */
int acmock_register_host(void *start, size_t size, unsigned flags, site where);
int acmock_unregister_host(void *start, site where);

/* Gives the flags with which pinned memory was allocated or registered. */
enum status acmock_host_flags(unsigned *flags, const void *pointer);

#endif
