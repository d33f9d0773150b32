package arith

import (
	"math"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/minifloat"
)

// half is a 16-bit float format. Each step is made in float32 and rounded back.
// A float32 has over twice its digits, so rounding twice changes nothing.
type half struct {
	format  minifloat.Format
	kernels *conversionKernels
	// plainWiden and plainNarrow convert equally long slices. Narrowing rounds to even, and has only one NaN.
	plainWiden  func(into []float32, from []uint16)
	plainNarrow func(into []uint16, from []float32)
}

var (
	float16  = half{format: minifloat.Float16, kernels: &vector.float16, plainWiden: widenFloat16, plainNarrow: narrowFloat16}
	bfloat16 = half{format: minifloat.BFloat16, kernels: &vector.bfloat16, plainWiden: widenBFloat16, plainNarrow: narrowBFloat16}
)

func (h half) fold(c chunk) {
	if len(c.inputs) == 1 {
		copy(c.result, c.input(0))
		return
	}
	result := elements[uint16](c.result)
	total := c.scratch.wideTotal[:len(result)]
	input := c.scratch.wideInput[:len(result)]
	h.load(total, c, 0)
	for rank := 1; rank < len(c.inputs); rank++ {
		if rank > 1 { // go on from the rounded total
			h.widen(total, result)
		}
		h.load(input, c, rank)
		combine(c.op, total, input)
		h.narrow(result, total)
	}
}

// load widens a rank's input. For an average, it also scales that by 1/n, with both the factor and the product rounded.
func (h half) load(into []float32, c chunk, rank int) {
	h.widen(into, elements[uint16](c.input(rank)))
	if c.op != ccl.Avg {
		return
	}
	factor := h.format.Decode(h.format.Encode(1 / float64(len(c.inputs))))
	scale(into, into, float32(factor))
	rounded := elements[uint16](c.scratch.scaled[:len(c.result)])
	h.narrow(rounded, into)
	h.widen(into, rounded)
}

func (h half) widen(into []float32, from []uint16) {
	done := 0
	if h.kernels.widen != nil {
		done = wholeVectors[float32](len(into))
		h.kernels.widen(into[:done], from[:done])
	}
	h.plainWiden(into[done:], from[done:])
}

func (h half) narrow(into []uint16, from []float32) {
	done := 0
	if h.kernels.narrow != nil {
		done = wholeVectors[float32](len(into))
		h.kernels.narrow(into[:done], from[:done])
	}
	h.plainNarrow(into[done:], from[done:])
}

// The layout of a float32, and where the 16-bit formats lie in it.
const (
	signBit      = 1 << 31
	infinityBits = 0xff << 23

	halfSignBit = 1 << 15
	halfNaN     = 0x7fff

	// A normal float16 is a float32 less float16Rebias, without its last float16Dropped bits.
	float16Dropped = 13
	float16Rebias  = (127 - 15) << 23
	// Those float32 start at float16NormalFrom, and end before float16NormalTo.
	float16NormalFrom = float16Rebias + 1<<23
	float16NormalTo   = float16Rebias + 31<<23
)

func widenFloat16(into []float32, from []uint16) {
	for i, bits := range from {
		sign := uint32(bits&halfSignBit) << 16
		magnitude := uint32(bits&^halfSignBit)<<float16Dropped + float16Rebias
		if float16NormalFrom <= magnitude && magnitude < float16NormalTo {
			into[i] = math.Float32frombits(sign | magnitude)
		} else {
			into[i] = float32(minifloat.Float16.Decode(bits))
		}
	}
}

func narrowFloat16(into []uint16, from []float32) {
	for i, value := range from {
		bits := math.Float32bits(value)
		sign := uint16(bits>>16) & halfSignBit
		switch magnitude := bits &^ signBit; {
		case magnitude == 0:
			into[i] = sign
		case float16NormalFrom <= magnitude && magnitude < float16NormalTo:
			into[i] = sign | dropBits(magnitude-float16Rebias, float16Dropped)
		default:
			into[i] = minifloat.Float16.Encode(float64(value))
		}
	}
}

func widenBFloat16(into []float32, from []uint16) {
	for i, bits := range from {
		into[i] = math.Float32frombits(uint32(bits) << 16)
	}
}

func narrowBFloat16(into []uint16, from []float32) {
	for i, value := range from {
		if bits := math.Float32bits(value); bits&^signBit > infinityBits {
			into[i] = halfNaN
		} else {
			into[i] = dropBits(bits, 16)
		}
	}
}

// dropBits returns the bits without the lowest count of them, rounded to nearest with ties to even.
func dropBits(bits uint32, count uint) uint16 {
	belowHalf := uint32(1)<<(count-1) - 1
	isOdd := bits >> count & 1
	return uint16((bits + belowHalf + isOdd) >> count)
}
