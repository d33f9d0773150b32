/* CUDA's half-precision type, as storage with conversions on the host, for a machine with no CUDA toolkit.
 * NVIDIA's own header is used instead wherever the compiler can find it. */
#if !defined(ALLCHECK_OWN_HEADERS) && __has_include_next(<cuda_fp16.h>)
#pragma GCC system_header
#include_next <cuda_fp16.h>
#elif !defined(ALLCHECK_CUDA_FP16_H)
#define ALLCHECK_CUDA_FP16_H

/* Programs count on these, which NVIDIA's header includes too. */
#ifdef __cplusplus
#include <cstring>
#include <utility>
#endif

#include "allcheck/small_floats.h"

#define __CUDA_FP16_TYPES_EXIST__

typedef struct { unsigned short x; } __half_raw;

typedef struct __half {
    unsigned short __x;
    ALLCHECK_16_BIT_MEMBERS(__half, allcheck_fp16)
} __half, half;

typedef struct __attribute__((aligned(4))) __half2 { __half x, y; } __half2, half2;

static inline __half __double2half(double value) {
    __half rounded;
    rounded.__x = (unsigned short)allcheck_encode(allcheck_fp16, value, 0);
    return rounded;
}

static inline __half __float2half(float value) { return __double2half(value); }
static inline __half __float2half_rn(float value) { return __double2half(value); }
static inline __half __int2half_rn(int value) { return __double2half(value); }
static inline float __half2float(__half value) { return (float)allcheck_decode(allcheck_fp16, value.__x); }

#endif
