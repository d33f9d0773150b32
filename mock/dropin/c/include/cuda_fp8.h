/* CUDA's two types of 8 bits, as storage with conversions on the host, for a machine with no CUDA toolkit.
 * NVIDIA's own header is used instead wherever the compiler can find it. */
#if !defined(ALLCHECK_OWN_HEADERS) && __has_include_next(<cuda_fp8.h>)
#pragma GCC system_header
#include_next <cuda_fp8.h>
#elif !defined(ALLCHECK_CUDA_FP8_H)
#define ALLCHECK_CUDA_FP8_H

/* Programs count on these, which NVIDIA's header includes too. */
#include <assert.h>
#include <string.h>

#include "cuda_bf16.h"
#include "cuda_fp16.h"

#define __CUDA_FP8_TYPES_EXIST__

typedef unsigned char __nv_fp8_storage_t;
typedef enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE } __nv_saturation_t;
typedef enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 } __nv_fp8_interpretation_t;

static inline struct allcheck_format allcheck_fp8(__nv_fp8_interpretation_t kind) { return kind == __NV_E4M3 ? allcheck_e4m3 : allcheck_e5m2; }

static inline __nv_fp8_storage_t __nv_cvt_double_to_fp8(double value, __nv_saturation_t saturation, __nv_fp8_interpretation_t kind) {
    return (__nv_fp8_storage_t)allcheck_encode(allcheck_fp8(kind), value, saturation == __NV_SATFINITE);
}

static inline __nv_fp8_storage_t __nv_cvt_float_to_fp8(float value, __nv_saturation_t saturation, __nv_fp8_interpretation_t kind) {
    return __nv_cvt_double_to_fp8(value, saturation, kind);
}

static inline __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t bits, __nv_fp8_interpretation_t kind) {
    __half_raw raw = {(unsigned short)allcheck_encode(allcheck_fp16, allcheck_decode(allcheck_fp8(kind), bits), 0)};
    return raw;
}

/* The members of a type of 8 bits, in C++. A conversion to one saturates. */
#ifdef __cplusplus
#define ALLCHECK_8_BIT_MEMBERS(type, format) \
    type() = default; \
    explicit type(double value) : __x((__nv_fp8_storage_t)allcheck_encode(format, value, 1)) {} \
    explicit operator float() const { return (float)allcheck_decode(format, __x); } \
    explicit operator double() const { return allcheck_decode(format, __x); }
#else
#define ALLCHECK_8_BIT_MEMBERS(type, format)
#endif

typedef struct __nv_fp8_e4m3 {
    __nv_fp8_storage_t __x;
    ALLCHECK_8_BIT_MEMBERS(__nv_fp8_e4m3, allcheck_e4m3)
} __nv_fp8_e4m3;

typedef struct __nv_fp8_e5m2 {
    __nv_fp8_storage_t __x;
    ALLCHECK_8_BIT_MEMBERS(__nv_fp8_e5m2, allcheck_e5m2)
} __nv_fp8_e5m2;

#endif
