/* Reserved ranges of addresses, into which the driver maps physical memory. */
#ifndef ALLCHECK_ADDRESSES_H
#define ALLCHECK_ADDRESSES_H

#include <stdbool.h>

#include "../protocol.h"
#include "site.h"

/* The range is aligned to at least GRANULARITY. Sets *start only on success. */
enum status acmock_reserve_addresses(void **start, size_t size, size_t alignment, site where);
enum status acmock_free_addresses(void *start, size_t size, site where);

/* The properties are PROPERTY_ bits. */
enum status acmock_create_physical(int64_t *physical, int gpu, size_t size, int properties, site where);
/* Gives the physical memory that is mapped at the pointer, with one more reference. If there is none, that is no mistake. */
enum status acmock_retain_physical(int64_t *physical, const void *pointer, site where);
/* Whether the pointer is in a reserved range, and physical memory is mapped there. */
bool acmock_is_mapped(const void *pointer);

/* Gives the part of a buffer that a call of virtual memory names. Returns false, and reports it, if the pointer is not ours. */
bool acmock_locate_reserved(const void *pointer, size_t size, struct range *part, site where);

#endif
