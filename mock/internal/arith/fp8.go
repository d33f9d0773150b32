package arith

import (
	"sync"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/minifloat"
)

// stepTable holds the result of one step of a reduction for every pair of bytes.
type stepTable [256][256]uint8

// fp8 is an 8-bit float format, whose every step is looked up.
type fp8 struct {
	format minifloat.Format
	// tables has one for each op but the average. Each is made when it is first needed.
	tables [ccl.Avg]func() *stepTable
}

func newFP8(format minifloat.Format) *fp8 {
	f := &fp8{format: format}
	for op := range ccl.Avg {
		f.tables[op] = sync.OnceValue(func() *stepTable { return f.makeTable(op) })
	}
	return f
}

func (f *fp8) makeTable(op ccl.Op) *stepTable {
	var values, row [256]float64
	for bits := range values {
		values[bits] = f.format.Decode(uint16(bits))
	}
	table := new(stepTable)
	for first, value := range values {
		for i := range row {
			row[i] = value
		}
		combine(op, row[:], values[:])
		for second, result := range row {
			table[first][second] = uint8(f.format.Encode(result))
		}
	}
	return table
}

func (f *fp8) fold(c chunk) {
	copy(c.result, c.input(0))
	if len(c.inputs) == 1 {
		return
	}
	if c.op == ccl.Avg {
		f.foldAverage(c)
		return
	}
	for rank := 1; rank < len(c.inputs); rank++ {
		f.tables[c.op]().combine(c.result, c.input(rank))
	}
}

// foldAverage scales each input by 1/n before it adds them, with both the factor and the product rounded.
func (f *fp8) foldAverage(c chunk) {
	factor := f.format.Encode(1 / float64(len(c.inputs)))
	scaled := &f.tables[ccl.Prod]()[factor]
	sums := f.tables[ccl.Sum]()
	total := c.result
	for i, value := range total {
		total[i] = scaled[value]
	}
	for rank := 1; rank < len(c.inputs); rank++ {
		for i, value := range c.input(rank)[:len(total)] {
			total[i] = sums[total[i]][scaled[value]]
		}
	}
}

// combine is one step of a reduction, into total.
func (t *stepTable) combine(total, input []byte) {
	for i, value := range input[:len(total)] {
		total[i] = t[total[i]][value]
	}
}
