/* The kernels with which allcheck itself fills and checks buffers. They are the only ones that the mock runs, with or without
 * --skip-kernels: it has a build of their source for the host, which it takes for their PTX. */
#ifndef ALLCHECK_OWN_KERNELS_H
#define ALLCHECK_OWN_KERNELS_H

#include "../attributes.h"
#include "../protocol.h"
#include "site.h"

/* Whose code a module has. That of another release of allcheck may lay its jobs out in another way. */
enum authorship { CODE_OF_PROGRAM, CODE_OF_ALLCHECK, CODE_OF_OTHER_RELEASE };
HIDDEN enum authorship authorship_of(const void *code);

enum own_kernel { NOT_OWN_KERNEL, FILL_KERNEL, CHECK_KERNEL };
HIDDEN enum own_kernel own_kernel_named(const char *name);

/* Waits for the stream, and runs so many blocks of the kernel. The hub judges its use of memory as it would a copy by the host.
 * The arguments are as cuLaunchKernel takes them. */
HIDDEN enum status run_own_kernel(enum own_kernel kernel, unsigned blocks, void *stream, void **arguments, site where);

#endif
