/* CUDA's bfloat16 type, as storage with conversions on the host, for a machine with no CUDA toolkit.
 * NVIDIA's own header is used instead wherever the compiler can find it. */
#if !defined(ALLCHECK_OWN_HEADERS) && __has_include_next(<cuda_bf16.h>)
#pragma GCC system_header
#include_next <cuda_bf16.h>
#elif !defined(ALLCHECK_CUDA_BF16_H)
#define ALLCHECK_CUDA_BF16_H

/* Programs count on these, which NVIDIA's header includes too. */
#ifdef __cplusplus
#include <cstring>
#include <utility>
#endif

#include "allcheck/small_floats.h"

#define __CUDA_BF16_TYPES_EXIST__

typedef struct { unsigned short x; } __nv_bfloat16_raw;

typedef struct __nv_bfloat16 {
    unsigned short __x;
    ALLCHECK_16_BIT_MEMBERS(__nv_bfloat16, allcheck_bf16)
} __nv_bfloat16, nv_bfloat16;

typedef struct __attribute__((aligned(4))) __nv_bfloat162 { __nv_bfloat16 x, y; } __nv_bfloat162, nv_bfloat162;

static inline __nv_bfloat16 __double2bfloat16(double value) {
    __nv_bfloat16 rounded;
    rounded.__x = (unsigned short)allcheck_encode(allcheck_bf16, value, 0);
    return rounded;
}

static inline __nv_bfloat16 __float2bfloat16(float value) { return __double2bfloat16(value); }
static inline __nv_bfloat16 __float2bfloat16_rn(float value) { return __double2bfloat16(value); }
static inline __nv_bfloat16 __int2bfloat16_rn(int value) { return __double2bfloat16(value); }
static inline float __bfloat162float(__nv_bfloat16 value) { return (float)allcheck_decode(allcheck_bf16, value.__x); }

#endif
