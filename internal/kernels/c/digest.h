/* The sum that digest.go defines: each 32-bit word of a region, times a weight that its index gives. */
#ifndef ALLCHECK_KERNELS_DIGEST_H
#define ALLCHECK_KERNELS_DIGEST_H

#include "platform.h"

FUNCTION u64 weighted(u32 word, u32 index) {
    u32 t = (index + 1) * 0x9e3779b1u;
    return (u64)word * (((t ^ t >> 15) * (t | 1)) | 1);
}

/* Returns what a vector adds to the sum, which starts so many bytes after the region's word with that index. */
FUNCTION u64 digest_of(vector v, u32 word, u32 bytes) {
    u32 index = word + bytes / 4;
    u32 shift = 8 * (bytes % 4);
    u64 sum = 0;
    if (shift != 0) { /* it then lies across five of the region's words */
        sum = weighted((u32)(v.high >> (64 - shift)), index + 4);
        v.high = v.high << shift | v.low >> (64 - shift);
        v.low <<= shift;
    }
    sum += weighted((u32)v.low, index) + weighted((u32)(v.low >> 32), index + 1);
    return sum + weighted((u32)v.high, index + 2) + weighted((u32)(v.high >> 32), index + 3);
}

#endif
