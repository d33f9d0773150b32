/* Replaces the CUDA runtime that is linked into NVIDIA's Python package cuda.bindings, through which CuPy calls CUDA too.
 *
 * An inner module of the package holds that runtime, and offers its functions as Cython does: in a dictionary of capsules.
 * The module cyruntime reads those when it is loaded, and every caller goes through it. */
#ifndef ALLCHECK_PRELOAD_CUDA_PYTHON_H
#define ALLCHECK_PRELOAD_CUDA_PYTHON_H

#include "../attributes.h"

/* If the path is that of cyruntime, it imports the inner module and points each capsule at the mock's function.
 * In a release that is laid out otherwise it changes nothing, and the mock's driver then names the runtime when that is first used. */
HIDDEN void replace_runtime_of_cuda_python(const char *path);

#endif
