package ccl

import "fmt"

// DType is an element type. Its values are those of ncclDataType_t.
type DType uint8

// The element types.
const (
	Int8 DType = iota
	Uint8
	Int32
	Uint32
	Int64
	Uint64
	Float16
	Float32
	Float64
	BFloat16
	Float8E4M3
	Float8E5M2
)

var dtypes = [...]struct {
	name string
	size int
}{
	Int8:       {name: "int8", size: 1},
	Uint8:      {name: "uint8", size: 1},
	Int32:      {name: "int32", size: 4},
	Uint32:     {name: "uint32", size: 4},
	Int64:      {name: "int64", size: 8},
	Uint64:     {name: "uint64", size: 8},
	Float16:    {name: "float16", size: 2},
	Float32:    {name: "float32", size: 4},
	Float64:    {name: "float64", size: 8},
	BFloat16:   {name: "bfloat16", size: 2},
	Float8E4M3: {name: "float8_e4m3", size: 1},
	Float8E5M2: {name: "float8_e5m2", size: 1},
}

// DTypes lists every element type.
func DTypes() []DType { return upTo[DType](len(dtypes)) }

// Size is the width of one element in bytes, or 0 if d is no element type.
func (d DType) Size() int {
	if int(d) >= len(dtypes) {
		return 0
	}
	return dtypes[d].size
}

// IsFloat reports whether d is a floating-point type.
func (d DType) IsFloat() bool { return d >= Float16 && d <= Float8E5M2 }

func (d DType) String() string {
	if int(d) >= len(dtypes) {
		return fmt.Sprintf("dtype(%d)", d)
	}
	return dtypes[d].name
}

// Op is a reduction operator. Its values are those of ncclRedOp_t.
type Op uint8

// The reduction operators. On integers, Avg is a wrapping sum divided toward zero.
const (
	Sum Op = iota
	Prod
	Max
	Min
	Avg
)

var opNames = [...]string{"sum", "prod", "max", "min", "avg"}

// Ops lists every reduction operator.
func Ops() []Op { return upTo[Op](len(opNames)) }

func (o Op) String() string {
	if int(o) >= len(opNames) {
		return fmt.Sprintf("op(%d)", o)
	}
	return opNames[o]
}

// upTo returns the values from 0 to n-1.
func upTo[T ~uint8](n int) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = T(i)
	}
	return all
}
