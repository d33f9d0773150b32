/* See cuda_runtime.h. */
#if !defined(ALLCHECK_OWN_HEADERS) && __has_include_next(<cuda_runtime_api.h>)
#pragma GCC system_header
#include_next <cuda_runtime_api.h>
#else
#include "cuda_runtime.h"
#endif
