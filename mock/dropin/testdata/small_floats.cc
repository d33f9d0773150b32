// Prints a checksum of each conversion of cuda_fp16.h, cuda_bf16.h and cuda_fp8.h, over every number of 16 bits and every tie between two.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <stdio.h>
#include <string.h>

static float from_bits(unsigned bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// All NaNs count as one.
static unsigned bits_of(float value) {
    unsigned bits = 0x7fffffff;
    if (value == value) memcpy(&bits, &value, sizeof bits);
    return bits;
}

template <class Convert> static void print(const char *name, Convert convert) {
    // Under each upper half of a float: exact numbers, the ties of fp16 and of bfloat16, and their neighbors.
    static const unsigned lower_halves[] = {0, 1, 0x0fff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0x8001, 0xefff, 0xf000};
    unsigned long long sum = 0;
    for (unsigned upper = 0; upper <= 0xffff; upper++)
        for (unsigned lower : lower_halves) sum = sum * 1000003 + bits_of(convert(from_bits(upper << 16 | lower), (unsigned short)upper));
    printf("%s %llx\n", name, sum);
}

#define PRINT(result) print(#result, [](float value, unsigned short bits) { return (void)value, (void)bits, float(result); })

static float unsaturated(float value, __nv_fp8_interpretation_t kind) {
    return __half(__nv_cvt_fp8_to_halfraw(__nv_cvt_float_to_fp8(value, __NV_NOSAT, kind), kind));
}

int main() {
    PRINT(__half2float(__float2half(value)));
    PRINT(__half_raw(half(value)).x);
    PRINT(__half(__half_raw{bits}));
    PRINT(__half(int(bits)));
    PRINT(__bfloat162float(__float2bfloat16(value)));
    PRINT(__nv_bfloat16_raw(nv_bfloat16(value)).x);
    PRINT(__nv_bfloat16(__nv_bfloat16_raw{bits}));
    PRINT(__nv_fp8_e4m3(value));
    PRINT(__nv_fp8_e5m2(value));
    PRINT(unsaturated(value, __NV_E4M3));
    PRINT(unsaturated(value, __NV_E5M2));
    printf("sizes %zu %zu %zu %zu %zu\n", sizeof(half), alignof(half2), sizeof(nv_bfloat16), sizeof(nv_bfloat162), sizeof(__nv_fp8_e4m3));
}
