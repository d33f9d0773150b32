/* All that differs between the kernels' two builds. On a GPU, the 32 lanes of a warp share an item.
 * On the host a warp has one lane, so that it goes through its item in order. Both are little-endian. */
#ifndef ALLCHECK_KERNELS_PLATFORM_H
#define ALLCHECK_KERNELS_PLATFORM_H

#include "job.h"

typedef struct {
    u64 low, high;
} vector;

#define IS_USUAL(condition) __builtin_expect((condition), 1)

#ifdef __CUDACC__

#define FUNCTION static __device__ __forceinline__
#define UNROLLED _Pragma("unroll")
#define NOT_UNROLLED _Pragma("unroll 1")

/* A lane asks for so many vectors before it looks at the first. That keeps 48 KiB on their way to each multiprocessor. */
enum { LANES = WARP_THREADS, LOADS_IN_FLIGHT = 4 };

/* The buffer is read once, so it is the first to leave the caches, and the tables stay. */
FUNCTION vector load_aligned(const u8 *from) {
    vector v;
    asm volatile("ld.global.cs.v2.u64 {%0, %1}, [%2];" : "=l"(v.low), "=l"(v.high) : "l"(__cvta_generic_to_global(from)));
    return v;
}

FUNCTION void store_aligned(u8 *to, vector v) {
    asm volatile("st.global.v2.u64 [%0], {%1, %2};" : : "l"(__cvta_generic_to_global(to)), "l"(v.low), "l"(v.high));
}

FUNCTION u64 joined(u32 low, u32 high) { return (u64)high << 32 | low; }

/* A GPU has no unaligned load. This reads the three aligned words around the vector, and shifts them. The table is aligned. */
FUNCTION vector load_from_table(const u8 *table, u32 offset) {
    const uint2 *words = (const uint2 *)(table + (offset & ~7u));
    uint2 a = __ldg(words), b = __ldg(words + 1), c = __ldg(words + 2);
    bool is_odd = offset & 4;
    u32 w0 = is_odd ? a.y : a.x, w1 = is_odd ? b.x : a.y, w2 = is_odd ? b.y : b.x, w3 = is_odd ? c.x : b.y, w4 = is_odd ? c.y : c.x;
    u32 shift = 8 * offset; /* a funnel shift takes it modulo 32 */
    vector v = {joined(__funnelshift_r(w0, w1, shift), __funnelshift_r(w1, w2, shift)),
                joined(__funnelshift_r(w2, w3, shift), __funnelshift_r(w3, w4, shift))};
    return v;
}

FUNCTION u32 count_ones(u64 bits) { return __popcll(bits); }
FUNCTION u32 lowest_one(u64 bits) { return __popcll(~bits & (bits - 1)); }
FUNCTION void add_to_total(u64 *total, u64 value) { atomicAdd(total, value); }
FUNCTION void lower_to(u64 *least, u64 value) { atomicMin(least, value); }

/* Every lane of the warp must call the functions from here on. */
FUNCTION void sync_lanes(void) { __syncwarp(); }
FUNCTION int holds_on_any_lane(int holds) { return __any_sync(~0u, holds); }

FUNCTION u32 least_of_lanes(u32 value) {
    UNROLLED
    for (int distance = LANES / 2; distance > 0; distance /= 2) value = min(value, __shfl_xor_sync(~0u, value, distance));
    return value;
}

FUNCTION u64 sum_of_lanes(u64 value) {
    UNROLLED
    for (int distance = LANES / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
    return value;
}

#else

#define FUNCTION static inline __attribute__((always_inline))
#define UNROLLED
#define NOT_UNROLLED

enum { LANES = 1, LOADS_IN_FLIGHT = 1 };

FUNCTION vector load_aligned(const u8 *from) {
    vector v;
    __builtin_memcpy(&v, from, sizeof v);
    return v;
}

FUNCTION void store_aligned(u8 *to, vector v) { __builtin_memcpy(to, &v, sizeof v); }
FUNCTION vector load_from_table(const u8 *table, u32 offset) { return load_aligned(table + offset); }

FUNCTION u32 count_ones(u64 bits) { return (u32)__builtin_popcountll(bits); }
FUNCTION u32 lowest_one(u64 bits) { return (u32)__builtin_ctzll(bits); }
FUNCTION void add_to_total(u64 *total, u64 value) { *total += value; }
FUNCTION void lower_to(u64 *least, u64 value) { *least = value < *least ? value : *least; }

FUNCTION void sync_lanes(void) {}
FUNCTION int holds_on_any_lane(int holds) { return holds; }
FUNCTION u32 least_of_lanes(u32 value) { return value; }
FUNCTION u64 sum_of_lanes(u64 value) { return value; }

#endif

#endif
