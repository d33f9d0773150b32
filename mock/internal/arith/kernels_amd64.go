package arith

import (
	"golang.org/x/sys/cpu"

	"github.com/allcheck/allcheck/harness/ccl"
)

// processorKernels returns those in kernels_amd64.s, or none if the processor lacks AVX2 or F16C.
// A product, max or min of 64-bit integers has no instruction there.
func processorKernels() kernels {
	const f16c = 1 << 29 // which package cpu does not report
	if !cpu.X86.HasAVX2 || featureBits()&f16c == 0 {
		return kernels{}
	}
	type byOp = [ccl.Avg]func(total, input []byte)
	return kernels{
		int8:   typeKernels{combine: byOp{ccl.Sum: add8, ccl.Prod: multiply8, ccl.Max: maxInt8, ccl.Min: minInt8}},
		uint8:  typeKernels{combine: byOp{ccl.Sum: add8, ccl.Prod: multiply8, ccl.Max: maxUint8, ccl.Min: minUint8}},
		int32:  typeKernels{combine: byOp{ccl.Sum: add32, ccl.Prod: multiply32, ccl.Max: maxInt32, ccl.Min: minInt32}},
		uint32: typeKernels{combine: byOp{ccl.Sum: add32, ccl.Prod: multiply32, ccl.Max: maxUint32, ccl.Min: minUint32}},
		int64:  typeKernels{combine: byOp{ccl.Sum: add64}},
		uint64: typeKernels{combine: byOp{ccl.Sum: add64}},
		float32: typeKernels{
			combine: byOp{ccl.Sum: addFloat32, ccl.Prod: multiplyFloat32, ccl.Max: maxFloat32, ccl.Min: minFloat32},
			scale:   scaleFloat32,
		},
		float64: typeKernels{
			combine: byOp{ccl.Sum: addFloat64, ccl.Prod: multiplyFloat64, ccl.Max: maxFloat64, ccl.Min: minFloat64},
			scale:   scaleFloat64,
		},
		float16:  conversionKernels{widen: widenFloat16AVX, narrow: narrowFloat16AVX},
		bfloat16: conversionKernels{widen: widenBFloat16AVX, narrow: narrowBFloat16AVX},
	}
}

// featureBits returns ECX of CPUID's leaf 1.
func featureBits() uint32

// Each of these combines the second slice into the first.

func add8(first, second []byte)
func multiply8(first, second []byte)
func maxInt8(first, second []byte)
func minInt8(first, second []byte)
func maxUint8(first, second []byte)
func minUint8(first, second []byte)
func add32(first, second []byte)
func multiply32(first, second []byte)
func maxInt32(first, second []byte)
func minInt32(first, second []byte)
func maxUint32(first, second []byte)
func minUint32(first, second []byte)
func add64(first, second []byte)
func addFloat32(first, second []byte)
func multiplyFloat32(first, second []byte)
func addFloat64(first, second []byte)
func multiplyFloat64(first, second []byte)
func maxFloat32(first, second []byte)
func minFloat32(first, second []byte)
func maxFloat64(first, second []byte)
func minFloat64(first, second []byte)

// Each of these sets the first slice to the second, times the factor.

func scaleFloat32(first, second []byte, factor float64)
func scaleFloat64(first, second []byte, factor float64)

func widenFloat16AVX(into []float32, from []uint16)
func widenBFloat16AVX(into []float32, from []uint16)
func narrowFloat16AVX(into []uint16, from []float32)
func narrowBFloat16AVX(into []uint16, from []float32)
