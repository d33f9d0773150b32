/* The runtime's switches for a profiler, for a machine with no CUDA toolkit.
 * NVIDIA's own header is used instead wherever the compiler can find it. */
#if !defined(ALLCHECK_OWN_HEADERS) && __has_include_next(<cuda_profiler_api.h>)
#pragma GCC system_header
#include_next <cuda_profiler_api.h>
#elif !defined(ALLCHECK_CUDA_PROFILER_API_H)
#define ALLCHECK_CUDA_PROFILER_API_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

#ifdef __cplusplus
}
#endif

#endif
