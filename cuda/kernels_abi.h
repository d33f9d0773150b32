/* All that the binding assumes of CUDA's driver in order to launch its own kernels. A driver that lacks any of it is still of use.
 *
 * With VENDOR_HEADERS defined, the types come from cuda.h instead, and testdata/kernels_abi_check.c holds the lists against that. */
#ifndef ALLCHECK_KERNELS_ABI_H
#define ALLCHECK_KERNELS_ABI_H

#include "abi.h"

#ifndef VENDOR_HEADERS
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef int CUjit_option;
#endif

/* CONSTANT(our name, value, CUDA's name) */
#define KERNEL_CONSTANTS(CONSTANT) \
    CONSTANT(AC_MULTIPROCESSORS, 16, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) \
    CONSTANT(AC_JIT_ERROR_LOG, 5, CU_JIT_ERROR_LOG_BUFFER) \
    CONSTANT(AC_JIT_ERROR_LOG_SIZE, 6, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)

/* FUNCTION(result, name, parameters, arguments) */
#define KERNEL_FUNCTIONS(FUNCTION) \
    FUNCTION(CUresult, cuModuleLoadDataEx, (CUmodule *module, const void *code, unsigned count, CUjit_option *options, void **values), \
             (module, code, count, options, values)) \
    FUNCTION(CUresult, cuModuleGetFunction, (CUfunction *function, CUmodule module, const char *name), (function, module, name)) \
    FUNCTION(CUresult, cuModuleUnload, (CUmodule module), (module)) \
    FUNCTION(CUresult, cuLaunchKernel, \
             (CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, \
              unsigned shared_bytes, CUstream stream, void **arguments, void **extra), \
             (function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, arguments, extra))

#endif
