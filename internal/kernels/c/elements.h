/* Judges all the elements of a word at once, whatever their size. A verdict has the top bit of each wrong element set, and no other. */
#ifndef ALLCHECK_KERNELS_ELEMENTS_H
#define ALLCHECK_KERNELS_ELEMENTS_H

#include "platform.h"

struct format {
    /* The top bit of each element, and its number within an element. */
    u64 tops;
    u32 top;
    /* tops for a float, and otherwise 0. */
    u64 signs;
};

FUNCTION struct format format_of(const struct piece *piece) {
    u32 bytes = piece->element_bytes;
    struct format format;
    format.tops = bytes == 1 ? 0x8080808080808080ull : bytes == 2 ? 0x8000800080008000ull : bytes == 4 ? 0x8000000080000000ull : 1ull << 63;
    format.top = 8 * bytes - 1;
    format.signs = piece->is_float ? format.tops : 0;
    return format;
}

FUNCTION u64 unequal(struct format format, u64 got, u64 want) {
    u64 difference = got ^ want;
    return (((difference & ~format.tops) + ~format.tops) | difference) & format.tops;
}

/* Inverts the magnitude of each negative float. The keys of floats then rise with their values, as those of integers do. */
FUNCTION u64 keys_of(struct format format, u64 elements) {
    u64 negative = elements & format.signs;
    return elements ^ (negative - (negative >> format.top));
}

/* An element is right if its key, less the least, is at most the width. That subtraction wraps.
 * Each subtraction here sets the top bits of its first operand and clears those of its second, so that no element borrows from the next. */
FUNCTION u64 out_of_bounds(struct format format, u64 got, u64 least_keys, u64 widths) {
    u64 tops = format.tops;
    u64 keys = keys_of(format, got);
    u64 distance = ((keys | tops) - (least_keys & ~tops)) ^ (~(keys ^ least_keys) & tops);
    u64 rest_fits = (widths | tops) - (distance & ~tops);
    u64 fits = (widths & ~distance) | (~(widths ^ distance) & rest_fits);
    return ~fits & tops;
}

#endif
