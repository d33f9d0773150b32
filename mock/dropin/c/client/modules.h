/* Modules of device code, which CUDA also calls libraries. They need kernels to be skipped: see kernels.h.
 * The mock does not read their code, so each has a kernel of any name that is asked for. The exception to both is that of own_kernels.h. */
#ifndef ALLCHECK_MODULES_H
#define ALLCHECK_MODULES_H

#include "kernels.h"

/* The code is an image in memory. Returns STATUS_UNSUPPORTED, and reports nothing, for the kernels of another release of allcheck. */
enum status acmock_module_load(void **module, const void *code, const char *feature, site where);
/* Returns STATUS_NO_FILE if there is none to be read. */
enum status acmock_module_load_file(void **module, const char *path, const char *feature, site where);
enum status acmock_module_unload(void *module, site where);

/* Gives the same kernel each time for the same name. It lasts until the module is unloaded. */
enum status acmock_module_kernel(void **kernel, void *module, const char *name, site where);
/* Gives the module of such a kernel. */
enum status acmock_module_of(void **module, const void *kernel, site where);

#endif
