#include "textflag.h"

// These need AVX2 and F16C. Go's assembler puts an instruction's destination last.

// EACH_VECTOR is the body of a kernel whose first two arguments are equally long byte slices, of whole vectors.
// For each vector it loads the first slice's into Y0 and the second's into Y1, runs STEP, and stores Y0 in the first.
#define EACH_VECTOR(STEP) \
	MOVQ    first_base+0(FP), DI   \
	MOVQ    first_len+8(FP), CX    \
	MOVQ    second_base+24(FP), SI \
	XORQ    AX, AX                 \
	JMP     test                   \
loop:                              \
	VMOVDQU (DI)(AX*1), Y0         \
	VMOVDQU (SI)(AX*1), Y1         \
	STEP                           \
	VMOVDQU Y0, (DI)(AX*1)         \
	ADDQ    $32, AX                \
test:                              \
	CMPQ    AX, CX                 \
	JB      loop                   \
	VZEROUPPER

// PLAIN is a step of one instruction.
#define PLAIN(OP) OP Y1, Y0, Y0

#define UNORDERED $3

// EXTREMUM is a step of a float max or min. The instruction gives one fixed operand for a pair of zeros, so it is made
// both ways, and JOIN picks the sign. Then wherever one operand is NaN, the other replaces the result.
#define EXTREMUM(OP, JOIN, COMPARE) \
	OP        Y1, Y0, Y2            \
	OP        Y0, Y1, Y3            \
	JOIN      Y3, Y2, Y2            \
	COMPARE   UNORDERED, Y1, Y1, Y3 \
	VPBLENDVB Y3, Y0, Y2, Y2        \
	COMPARE   UNORDERED, Y0, Y0, Y3 \
	VPBLENDVB Y3, Y1, Y2, Y0

// MULTIPLY_BYTES takes the even bytes and the odd ones apart, as 16-bit words. Y4 must have 0x00ff in each word.
#define MULTIPLY_BYTES \
	VPMULLW Y1, Y0, Y2 \
	VPAND   Y4, Y2, Y2 \
	VPSRLW  $8, Y0, Y0 \
	VPANDN  Y1, Y4, Y1 \
	VPMULLW Y1, Y0, Y0 \
	VPOR    Y2, Y0, Y0

// SCALE multiplies the second slice by the factors in Y4.
#define SCALE(OP) OP Y4, Y1, Y0

// EACH_EIGHT is the body of a conversion. It runs STEP for every eight elements, with the index of the first in AX,
// the target in DI and the source in SI.
#define EACH_EIGHT(STEP) \
	MOVQ into_base+0(FP), DI  \
	MOVQ into_len+8(FP), CX   \
	MOVQ from_base+24(FP), SI \
	XORQ AX, AX               \
	JMP  test                 \
loop:                         \
	STEP                      \
	ADDQ $8, AX               \
test:                         \
	CMPQ AX, CX               \
	JB   loop                 \
	VZEROUPPER

#define WIDEN_FLOAT16 \
	VCVTPH2PS (SI)(AX*2), Y0 \
	VMOVDQU   Y0, (DI)(AX*4)

#define WIDEN_BFLOAT16 \
	VPMOVZXWD (SI)(AX*2), Y0 \
	VPSLLD    $16, Y0, Y0    \
	VMOVDQU   Y0, (DI)(AX*4)

#define TO_NEAREST $0

// NARROW_FLOAT16 first replaces any NaN with Y4, which must have 0x7fffffff in each element.
#define NARROW_FLOAT16 \
	VMOVDQU   (SI)(AX*4), Y0        \
	VCMPPS    UNORDERED, Y0, Y0, Y1 \
	VPBLENDVB Y1, Y4, Y0, Y0        \
	VCVTPS2PH TO_NEAREST, Y0, X0    \
	VMOVDQU   X0, (DI)(AX*2)

// NARROW_BFLOAT16 rounds as dropBits does. Y4 must have 0x7fff in each element, which is also the NaN.
#define NARROW_BFLOAT16 \
	VMOVDQU      (SI)(AX*4), Y0        \
	VCMPPS       UNORDERED, Y0, Y0, Y1 \
	VPSLLD       $15, Y0, Y2           \
	VPSRLD       $31, Y2, Y2           \
	VPADDD       Y4, Y0, Y0            \
	VPADDD       Y2, Y0, Y0            \
	VPSRLD       $16, Y0, Y0           \
	VPBLENDVB    Y1, Y4, Y0, Y0        \
	VEXTRACTI128 $1, Y0, X1            \
	VPACKUSDW    X1, X0, X0            \
	VMOVDQU      X0, (DI)(AX*2)

// func add8(first, second []byte)
TEXT ·add8(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VPADDB))
	RET

// func maxInt8(first, second []byte)
TEXT ·maxInt8(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VPMAXSB))
	RET

// func minInt8(first, second []byte)
TEXT ·minInt8(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VPMINSB))
	RET

// func maxUint8(first, second []byte)
TEXT ·maxUint8(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VPMAXUB))
	RET

// func minUint8(first, second []byte)
TEXT ·minUint8(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VPMINUB))
	RET

// func add32(first, second []byte)
TEXT ·add32(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VPADDD))
	RET

// func multiply32(first, second []byte)
TEXT ·multiply32(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VPMULLD))
	RET

// func maxInt32(first, second []byte)
TEXT ·maxInt32(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VPMAXSD))
	RET

// func minInt32(first, second []byte)
TEXT ·minInt32(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VPMINSD))
	RET

// func maxUint32(first, second []byte)
TEXT ·maxUint32(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VPMAXUD))
	RET

// func minUint32(first, second []byte)
TEXT ·minUint32(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VPMINUD))
	RET

// func add64(first, second []byte)
TEXT ·add64(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VPADDQ))
	RET

// func addFloat32(first, second []byte)
TEXT ·addFloat32(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VADDPS))
	RET

// func multiplyFloat32(first, second []byte)
TEXT ·multiplyFloat32(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VMULPS))
	RET

// func addFloat64(first, second []byte)
TEXT ·addFloat64(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VADDPD))
	RET

// func multiplyFloat64(first, second []byte)
TEXT ·multiplyFloat64(SB), NOSPLIT, $0-48
	EACH_VECTOR(PLAIN(VMULPD))
	RET

// func maxFloat32(first, second []byte)
TEXT ·maxFloat32(SB), NOSPLIT, $0-48
	EACH_VECTOR(EXTREMUM(VMAXPS, VPAND, VCMPPS))
	RET

// func minFloat32(first, second []byte)
TEXT ·minFloat32(SB), NOSPLIT, $0-48
	EACH_VECTOR(EXTREMUM(VMINPS, VPOR, VCMPPS))
	RET

// func maxFloat64(first, second []byte)
TEXT ·maxFloat64(SB), NOSPLIT, $0-48
	EACH_VECTOR(EXTREMUM(VMAXPD, VPAND, VCMPPD))
	RET

// func minFloat64(first, second []byte)
TEXT ·minFloat64(SB), NOSPLIT, $0-48
	EACH_VECTOR(EXTREMUM(VMINPD, VPOR, VCMPPD))
	RET

// func multiply8(first, second []byte)
TEXT ·multiply8(SB), NOSPLIT, $0-48
	VPCMPEQW Y4, Y4, Y4
	VPSRLW   $8, Y4, Y4
	EACH_VECTOR(MULTIPLY_BYTES)
	RET

// func scaleFloat32(first, second []byte, factor float64)
TEXT ·scaleFloat32(SB), NOSPLIT, $0-56
	VMOVSD       factor+48(FP), X4
	VCVTSD2SS    X4, X4, X4
	VBROADCASTSS X4, Y4
	EACH_VECTOR(SCALE(VMULPS))
	RET

// func scaleFloat64(first, second []byte, factor float64)
TEXT ·scaleFloat64(SB), NOSPLIT, $0-56
	VBROADCASTSD factor+48(FP), Y4
	EACH_VECTOR(SCALE(VMULPD))
	RET

// func widenFloat16AVX(into []float32, from []uint16)
TEXT ·widenFloat16AVX(SB), NOSPLIT, $0-48
	EACH_EIGHT(WIDEN_FLOAT16)
	RET

// func widenBFloat16AVX(into []float32, from []uint16)
TEXT ·widenBFloat16AVX(SB), NOSPLIT, $0-48
	EACH_EIGHT(WIDEN_BFLOAT16)
	RET

// func narrowFloat16AVX(into []uint16, from []float32)
TEXT ·narrowFloat16AVX(SB), NOSPLIT, $0-48
	VPCMPEQD Y4, Y4, Y4
	VPSRLD   $1, Y4, Y4
	EACH_EIGHT(NARROW_FLOAT16)
	RET

// func narrowBFloat16AVX(into []uint16, from []float32)
TEXT ·narrowBFloat16AVX(SB), NOSPLIT, $0-48
	VPCMPEQD Y4, Y4, Y4
	VPSRLD   $17, Y4, Y4
	EACH_EIGHT(NARROW_BFLOAT16)
	RET

// func featureBits() uint32
TEXT ·featureBits(SB), NOSPLIT, $0-4
	MOVL $1, AX
	XORL CX, CX
	CPUID
	MOVL CX, ret+0(FP)
	RET
