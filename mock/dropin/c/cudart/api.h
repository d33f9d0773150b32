/* libcudart.so.13, and with CUDART_12 defined libcudart.so.12. This header has the runtime's own declarations, and the client's.
 *
 * nvcc's "--default-stream per-thread" renames each function that can use the null stream, with the suffix _ptsz or _ptds.
 * To those twins, the null stream is the thread's own. */
#ifndef ALLCHECK_CUDART_API_H
#define ALLCHECK_CUDART_API_H

#include "../client/client.h"
#include "../vendor.h"

#ifdef VENDOR_HEADERS
#include <cuda_runtime_api.h>
#undef cudaGetDeviceProperties /* CUDA 12 renames it, and its library has both */
#else
#include "../include/cuda_runtime.h"
#endif

/* Returns the stream that a twin means. */
static inline cudaStream_t per_thread(cudaStream_t stream) { return stream != NULL ? stream : cudaStreamPerThread; }

#endif
