package faults

import "github.com/allcheck/allcheck/harness/ccl"

const (
	signBit32  = 1 << 31
	exponent32 = 0xff << 23
	// digitsPastFloat32 are the low bits of a float64 that a float32 lacks.
	digitsPastFloat32 = 1<<29 - 1
)

// wrongArithmetic are the faults that show only with some values.
var wrongArithmetic = []Fault{
	{
		Name:  "missing-share",
		What:  "one rank's share is left out of a sum",
		Scope: OnOneRank,
		strike: func(_ *Injector, c Call) Effect {
			return when(c.reduces(ccl.Sum), contributes(c, func(uint64) uint64 { return 0 }))
		},
	},
	{
		Name:  "doubled-share",
		What:  "one rank's share of an integer sum is counted twice",
		Scope: OnOneRank,
		strike: func(_ *Injector, c Call) Effect {
			return when(c.reduces(ccl.Sum) && !c.DType.IsFloat(), contributes(c, func(bits uint64) uint64 { return 2 * bits }))
		},
	},
	{
		Name: "low-precision",
		What: "a float64 sum keeps only as many digits as a float32",
		strike: func(_ *Injector, c Call) Effect {
			return when(c.reduces(ccl.Sum, ccl.Float64), contributes(c, func(bits uint64) uint64 { return bits &^ digitsPastFloat32 }))
		},
	},
	float32Sum("flush-subnormals", "a float32 sum flushes subnormal results to zero", func(result uint64) uint64 {
		if result&exponent32 == 0 {
			return result & signBit32
		}
		return result
	}),
	float32Sum("lost-sign", "a float32 sum of negative zeros is positive", func(result uint64) uint64 {
		if result == signBit32 {
			return 0
		}
		return result
	}),
	float32Sum("clamp", "a float32 sum gives the largest finite value for infinity", func(result uint64) uint64 {
		if result&^signBit32 == exponent32 {
			return result - 1
		}
		return result
	}),
	{
		Name: "floor-avg",
		What: "a negative int32 avg is rounded down, not toward zero",
		strike: func(_ *Injector, c Call) Effect {
			if !c.reduces(ccl.Avg, ccl.Int32) || c.Comm.Size == 1 {
				return Effect{}
			}
			return rewrites(c, func(_, result uint64) uint64 {
				if result&signBit32 != 0 {
					return result - 1
				}
				return result
			})
		},
	},
}

// float32Sum is a fault that changes the bits of each result of a float32 sum.
func float32Sum(name, what string, change func(result uint64) uint64) Fault {
	return Fault{Name: name, What: what, strike: func(_ *Injector, c Call) Effect {
		if !c.reduces(ccl.Sum, ccl.Float32) {
			return Effect{}
		}
		return rewrites(c, func(_, result uint64) uint64 { return change(result) })
	}}
}
