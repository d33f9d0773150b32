/* See cuda_runtime.h. */
#if !defined(ALLCHECK_OWN_HEADERS) && __has_include_next(<driver_types.h>)
#pragma GCC system_header
#include_next <driver_types.h>
#else
#include "cuda_runtime.h"
#endif
