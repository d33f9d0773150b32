package tensor

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
)

// ErrDiffers is the kind of error that says that a comparison was made, and failed.
var ErrDiffers = errors.New("tensors differ")

const maxListed = 4

// Compare returns an [ErrDiffers] that locates the wrong elements, unless t holds exactly the values of want.
//
// Want is one number for every element, a flat slice in row-major order, nested
// slices (which also fix the shape), or a tensor (which fixes shape and dtype).
// For a float tensor, want is first rounded to its dtype. NaN equals NaN.
func Compare(t *Tensor, want any) error {
	return compare(t, want, func(got, want number) bool {
		return got.equals(want) || t.dtype.IsFloat() && got.equals(rounded(t.dtype, want))
	})
}

// CompareWithin is [Compare], but lets an element be off by absolute + relative x |want|.
func CompareWithin(t *Tensor, want any, absolute, relative float64) error {
	return compare(t, want, func(got, want number) bool {
		if got.equals(want) {
			return true
		}
		if got.isNaN() || want.isNaN() || want.exact().IsInf() {
			return false
		}
		distance, _ := got.exact().SetPrec(128).Sub(got.exact(), want.exact()).Float64()
		return math.Abs(distance) <= absolute+relative*math.Abs(convert[float64](want))
	})
}

// rounded leaves alone a value that is out of the dtype's range: saturation or overflow is no rounding.
func rounded(dtype ccl.DType, n number) number {
	nearest := decode(dtype, appendEncoded(nil, dtype, n), 0)
	if value := convert[float64](n); math.Abs(convert[float64](nearest)-value) <= math.Abs(value)/8 {
		return nearest
	}
	return n
}

func compare(t *Tensor, want any, same func(got, want number) bool) error {
	expected, err := flatten(want)
	if err != nil {
		return err
	}
	_, wantTensor := want.(*Tensor)
	forEvery := len(expected.shape) == 0 && !wantTensor
	switch {
	case wantTensor && expected.dtype != t.dtype:
		return ccl.Errorf(ErrDiffers, "%s: want dtype %s", t, expected.dtype)
	case (wantTensor || len(expected.shape) > 1) && !slices.Equal(expected.shape, t.shape):
		return ccl.Errorf(ErrDiffers, "%s: want shape %v", t, expected.shape)
	case forEvery && t.Len() == 0:
		return ccl.Errorf(ErrDiffers, "%s: no elements to compare with %v", t, want)
	case !forEvery && len(expected.numbers) != t.Len():
		return ccl.Errorf(ErrDiffers, "%s: %d elements, want %d", t, t.Len(), len(expected.numbers))
	}
	actual, err := t.read()
	if err != nil {
		return err
	}
	wrong, listed := 0, []string{}
	for i, got := range actual.numbers {
		if want := expected.numbers[i%len(expected.numbers)]; !same(got, want) {
			if wrong++; wrong <= maxListed {
				listed = append(listed, fmt.Sprintf("%v got %s, want %s", t.index(i), got, want))
			}
		}
	}
	if wrong == 0 {
		return nil
	}
	if wrong > maxListed {
		listed = append(listed, "...")
	}
	return ccl.Errorf(ErrDiffers, "%s: %d of %d elements wrong: %s", t, wrong, t.Len(), strings.Join(listed, "; "))
}

func (t *Tensor) index(flat int) []int {
	index := make([]int, len(t.shape))
	for dim := len(index) - 1; dim >= 0; dim-- {
		index[dim], flat = flat%t.shape[dim], flat/t.shape[dim]
	}
	return index
}
