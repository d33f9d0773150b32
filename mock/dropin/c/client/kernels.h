/* Kernels, which the mock never runs, but for those of own_kernels.h. With --skip-kernels their launches are checked, and take their places in their streams.
 * Otherwise each function here that takes a feature reports that as unsupported.
 *
 * A kernel is any address but NULL: that of its stub in the program, or one that modules.h has given. The mock reads no device
 * code, so each has the attributes of a small kernel, other than those that the program sets. */
#ifndef ALLCHECK_KERNELS_H
#define ALLCHECK_KERNELS_H

#include <stdbool.h>

#include "../attributes.h"
#include "../protocol.h"
#include "own_kernels.h"
#include "site.h"

/* Returns STATUS_OK if the hub skips kernels. The feature is as in "cudaLaunchKernel". */
enum status acmock_need_kernels(const char *feature, site where);

/* CUDA's numbers for a kernel's attributes. Those from KERNEL_MAX_DYNAMIC_SHARED on can be set. */
enum kernel_attribute {
    KERNEL_MAX_THREADS, KERNEL_STATIC_SHARED, KERNEL_CONSTANT, KERNEL_LOCAL, KERNEL_REGISTERS, KERNEL_PTX_VERSION, KERNEL_BINARY_VERSION,
    KERNEL_CACHE_MODE, KERNEL_MAX_DYNAMIC_SHARED, KERNEL_CARVEOUT, KERNEL_ATTRIBUTES = 16
};

enum status acmock_kernel_attribute(const void *kernel, int attribute, int *value, const char *feature, site where);
enum status acmock_kernel_set_attribute(const void *kernel, int attribute, int value, const char *feature, site where);

/* The name must outlast the kernel. One that has never been given a name has "". */
void acmock_kernel_set_name(const void *kernel, const char *name);
enum status acmock_kernel_name(const void *kernel, const char **name, const char *feature, site where);
/* Makes each later use of the kernel a mistake. Its address must never be used for anything else. */
HIDDEN void kernel_note_unloaded(const void *kernel);

/* Notes that the kernel is one of allcheck's own, and tells which it is. */
HIDDEN void kernel_note_own(const void *kernel, enum own_kernel which);
HIDDEN enum own_kernel kernel_as_own(const void *kernel);

/* Notes that the program has been given a handle for the kernel. That may be a CUkernel, which runs in whichever context its stream has. */
void acmock_kernel_note_handle(const void *kernel);
HIDDEN bool kernel_has_handle(const void *kernel);

/* Returns a CUdevice_attribute that is the same for all GPUs. */
HIDDEN int limit_of(int attribute);

#endif
