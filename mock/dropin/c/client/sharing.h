/* Memory that one process exports and another imports. Each function checks its own arguments. */
#ifndef ALLCHECK_SHARING_H
#define ALLCHECK_SHARING_H

#include "../protocol.h"
#include "site.h"

/* The size of an IPC handle, and of a pool's exported pointer. */
#define EXPORT_BYTES 64

/* As with CUDA, a pointer into a buffer exports all of it. */
enum status acmock_ipc_export(void *handle, void *pointer, site where);
/* Opens the buffer on the current GPU. It is closed by acmock_release, as MEMORY_OPENED. */
enum status acmock_ipc_open(void **pointer, const void *handle, unsigned flags, site where);

/* The type of handle must be a descriptor. An export gives a new one, which the program closes. */
enum status acmock_pool_export(int *descriptor, void *pool, int handle_type, unsigned long long flags, site where);
enum status acmock_pool_import(void **pool, int descriptor, int handle_type, unsigned long long flags, site where);
enum status acmock_physical_export(int *descriptor, int64_t physical, int handle_type, unsigned long long flags, site where);
enum status acmock_physical_import(int64_t *physical, int descriptor, int handle_type, site where);

enum status acmock_pool_export_pointer(void *data, void *pointer, site where);
enum status acmock_pool_import_pointer(void **pointer, void *pool, const void *data, site where);

#endif
