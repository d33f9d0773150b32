package arith

import (
	"math"
	"sync"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/minifloat"
)

// Narrow floats round to their format after every step.

// foldFP8 looks each step up in a table of all pairs.
func foldFP8(format minifloat.Format) folder {
	var tables [ccl.Avg]func() *[1 << 16]uint8
	for op := range ccl.Avg {
		tables[op] = sync.OnceValue(func() *[1 << 16]uint8 { return tableOf(format, op) })
	}
	return func(op ccl.Op, result []byte, inputs [][]byte, start int) {
		if copy(result, inputs[0][start:]); len(inputs) == 1 {
			return
		}
		if op != ccl.Avg {
			table := tables[op]()
			for _, input := range inputs[1:] {
				for i, value := range input[start:][:len(result)] {
					result[i] = table[uint16(result[i])<<8|uint16(value)]
				}
			}
			return
		}
		sums, scaled := tables[ccl.Sum](), (*[256]uint8)(tables[ccl.Prod]()[int(format.Encode(1/float64(len(inputs))))<<8:])
		for i, value := range result {
			result[i] = scaled[value]
		}
		for _, input := range inputs[1:] {
			for i, value := range input[start:][:len(result)] {
				result[i] = sums[uint16(result[i])<<8|uint16(scaled[value])]
			}
		}
	}
}

func tableOf(format minifloat.Format, op ccl.Op) *[1 << 16]uint8 {
	var table [1 << 16]uint8
	var values, row [256]float64
	for bits := range values {
		values[bits] = format.Decode(uint16(bits))
	}
	for first, value := range values {
		for i := range row {
			row[i] = value
		}
		combine(op, row[:], values[:])
		for second, result := range row {
			table[first<<8|second] = uint8(format.Encode(result))
		}
	}
	return &table
}

// half converts a 16-bit format in bulk. A float32 has over twice its digits, so rounding twice changes nothing.
type half struct {
	format minifloat.Format
	widen  func(into []float32, from []uint16)
	narrow func(into []uint16, from []float32)
}

var (
	float16  = half{minifloat.Float16, widenFloat16, narrowFloat16}
	bfloat16 = half{minifloat.BFloat16, widenBFloat16, narrowBFloat16}
)

func (h half) fold(op ccl.Op, result []byte, inputs [][]byte, start int) {
	if copy(result, inputs[0][start:]); len(inputs) == 1 {
		return
	}
	type scratch struct {
		total, input [chunkBytes / 2]float32
		scaled       [chunkBytes / 2]uint16
	}
	s, _ := halfScratch.Get().(*scratch)
	if s == nil {
		s = new(scratch)
	}
	defer halfScratch.Put(s)
	output := view[uint16](result)
	total, next := s.total[:len(output)], s.input[:len(output)]
	scale := float32(h.format.Decode(h.format.Encode(1 / float64(len(inputs)))))
	load := func(into []float32, input []byte) {
		if h.widen(into, view[uint16](input[start:])); op == ccl.Avg {
			for i := range into {
				into[i] *= scale
			}
			h.narrow(s.scaled[:], into)
			h.widen(into, s.scaled[:])
		}
	}
	load(total, inputs[0])
	for i, input := range inputs[1:] {
		if i > 0 {
			h.widen(total, output)
		}
		load(next, input)
		combine(op, total, next)
		h.narrow(output, total)
	}
}

var halfScratch sync.Pool

const (
	signBit       = 1 << 31
	infinityBits  = 0xff << 23
	narrowNaNBits = 0x7fff
)

var float16Values = sync.OnceValue(func() *[1 << 16]float32 {
	var values [1 << 16]float32
	for bits := range values {
		values[bits] = float32(minifloat.Float16.Decode(uint16(bits)))
	}
	return &values
})

func widenFloat16(into []float32, from []uint16) {
	values := float16Values()
	for i, bits := range from[:len(into)] {
		into[i] = values[bits]
	}
}

func narrowFloat16(into []uint16, from []float32) {
	const (
		dropped    = 13
		rebias     = (127 - 15) << 23
		normalFrom = rebias + 1<<23
		normalTo   = rebias + 31<<23
	)
	into = into[:len(from)]
	for i, value := range from {
		bits := math.Float32bits(value)
		sign, magnitude := uint16(bits>>16)&0x8000, bits&^signBit
		switch {
		case magnitude == 0:
			into[i] = sign
		case magnitude-normalFrom < normalTo-normalFrom:
			into[i] = sign | shortened(magnitude-rebias, dropped)
		default:
			into[i] = minifloat.Float16.Encode(float64(value))
		}
	}
}

func widenBFloat16(into []float32, from []uint16) {
	for i, bits := range from[:len(into)] {
		into[i] = math.Float32frombits(uint32(bits) << 16)
	}
}

func narrowBFloat16(into []uint16, from []float32) {
	into = into[:len(from)]
	for i, value := range from {
		bits := math.Float32bits(value)
		if into[i] = shortened(bits, 16); bits&^signBit > infinityBits {
			into[i] = narrowNaNBits
		}
	}
}

// shortened drops low bits, rounding to nearest with ties to even.
func shortened(bits uint32, dropped uint) uint16 {
	return uint16((bits + 1<<(dropped-1) - 1 + bits>>dropped&1) >> dropped)
}
