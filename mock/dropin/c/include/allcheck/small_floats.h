/* Conversions between double and the formats of 16 and 8 bits, for cuda_fp16.h, cuda_bf16.h and cuda_fp8.h. They need no -lm. */
#ifndef ALLCHECK_SMALL_FLOATS_H
#define ALLCHECK_SMALL_FLOATS_H

/* A format is a sign, and then so many bits of exponent and of fraction. */
struct allcheck_format {
    int exponent_bits, fraction_bits;
    /* If not, the largest exponent holds numbers too, and only the pattern of all ones is no number. */
    int has_infinity;
};

static const struct allcheck_format allcheck_fp16 = {5, 10, 1}, allcheck_bf16 = {8, 7, 1}, allcheck_e5m2 = {5, 2, 1}, allcheck_e4m3 = {4, 3, 0};

/* The pattern of all ones but for the sign, which is the one that CUDA gives for a NaN. */
static inline unsigned allcheck_nan(struct allcheck_format format) { return (1u << (format.exponent_bits + format.fraction_bits)) - 1; }

/* The pattern of the largest finite number. The next is infinity, or NaN in a format that has none. */
static inline unsigned allcheck_largest(struct allcheck_format format) {
    return allcheck_nan(format) - (format.has_infinity ? 1u << format.fraction_bits : 1u);
}

/* The distance between neighbors that have the stored exponent, which is at least 1. */
static inline double allcheck_step(struct allcheck_format format, int exponent) {
    int bias = (1 << (format.exponent_bits - 1)) - 1;
    unsigned long long bits = (unsigned long long)(exponent - bias - format.fraction_bits + 1023) << 52;
    double step;
    __builtin_memcpy(&step, &bits, sizeof step);
    return step;
}

static inline double allcheck_decode(struct allcheck_format format, unsigned bits) {
    unsigned magnitude = bits & allcheck_nan(format);
    int exponent = (int)(magnitude >> format.fraction_bits);
    if (exponent == 0) exponent = 1;
    double value = (magnitude - ((unsigned)(exponent - 1) << format.fraction_bits)) * allcheck_step(format, exponent);
    if (magnitude > allcheck_largest(format)) {
        if (!format.has_infinity || magnitude > allcheck_largest(format) + 1) return __builtin_nan("");
        value = __builtin_inf();
    }
    return magnitude != bits ? -value : value;
}

/* Rounds to the nearest, and a tie to even. What is too large becomes the largest finite number if it saturates, and otherwise the pattern after that. */
static inline unsigned allcheck_encode(struct allcheck_format format, double value, int saturates) {
    if (__builtin_isnan(value)) return allcheck_nan(format);
    unsigned sign = __builtin_signbit(value) ? allcheck_nan(format) + 1 : 0;
    unsigned limit = allcheck_largest(format) + (saturates ? 0 : 1);
    double magnitude = __builtin_fabs(value);
    int exponent = 1;
    while (magnitude >= allcheck_step(format, exponent + 1 + format.fraction_bits)) {
        if (++exponent == 1 << format.exponent_bits) return sign | limit;
    }
    double steps = magnitude / allcheck_step(format, exponent);
    unsigned whole = (unsigned)steps;
    double rest = steps - whole;
    if (rest > 0.5 || (rest >= 0.5 && whole % 2 == 1)) whole++;
    unsigned bits = ((unsigned)(exponent - 1) << format.fraction_bits) + whole;
    return sign | (bits < limit ? bits : limit);
}

/* The members of a type of 16 bits, in C++. Arithmetic is done in float, and rounded when it is stored. */
#ifdef __cplusplus
#define ALLCHECK_16_BIT_MEMBERS(type, format) \
    type() = default; \
    type(const type##_raw &raw) : __x(raw.x) {} \
    type(double value) : __x((unsigned short)allcheck_encode(format, value, 0)) {} \
    operator float() const { return (float)allcheck_decode(format, __x); } \
    operator type##_raw() const { return type##_raw{__x}; } \
    type &operator+=(float other) { return *this = type(float(*this) + other); } \
    type &operator-=(float other) { return *this = type(float(*this) - other); } \
    type &operator*=(float other) { return *this = type(float(*this) * other); } \
    type &operator/=(float other) { return *this = type(float(*this) / other); }
#else
#define ALLCHECK_16_BIT_MEMBERS(type, format)
#endif

#endif
