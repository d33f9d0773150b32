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

// maxListed is how many wrong elements a comparison lists.
const maxListed = 4

// Compare returns an [ErrDiffers] that locates the wrong elements, unless t holds exactly the values of want.
// Any other error means that the comparison could not be made. Sync first any stream that writes t.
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
// No tolerance makes a number match a NaN or an infinity.
func CompareWithin(t *Tensor, want any, absolute, relative float64) error {
	return compare(t, want, func(got, want number) bool {
		if got.equals(want) {
			return true
		}
		if got.isNaN() || want.isNaN() || want.exact().IsInf() {
			return false
		}
		tolerance := absolute + relative*math.Abs(convert[float64](want))
		return got.distanceTo(want) <= tolerance
	})
}

// rounded returns the value of a float dtype that is nearest to n. It leaves alone one that is
// out of the dtype's range: saturation or overflow is no rounding.
func rounded(dtype ccl.DType, n number) number {
	// The coarsest dtype has two bits of mantissa, so no rounding of a normal number is off by more than this.
	const maxRelativeError = 1.0 / 8
	nearest := decode(dtype, appendEncoded(nil, dtype, n), 0)
	value := convert[float64](n)
	if math.Abs(convert[float64](nearest)-value) <= maxRelativeError*math.Abs(value) {
		return nearest
	}
	return n
}

func compare(t *Tensor, want any, matches func(got, want number) bool) error {
	expected, err := expectedElements(t, want)
	if err != nil {
		return err
	}
	actual, err := t.read()
	if err != nil {
		return err
	}
	var wrong int
	var listed []string
	for i, got := range actual.numbers {
		wanted := expected[i%len(expected)]
		if matches(got, wanted) {
			continue
		}
		wrong++
		if wrong <= maxListed {
			listed = append(listed, fmt.Sprintf("%v got %s, want %s", t.index(i), got, wanted))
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

// expectedElements returns want as one number for each element of t, or one for all.
// It returns an [ErrDiffers] if want's dtype, shape or length already rules t out.
func expectedElements(t *Tensor, want any) ([]number, error) {
	expected, err := flatten(want)
	if err != nil {
		return nil, err
	}
	_, isTensor := want.(*Tensor)
	fixesShape := isTensor || len(expected.shape) > 1
	isOneForAll := !isTensor && len(expected.shape) == 0
	switch {
	case isTensor && expected.dtype != t.dtype:
		return nil, ccl.Errorf(ErrDiffers, "%s: want dtype %s", t, expected.dtype)
	case fixesShape && !slices.Equal(expected.shape, t.shape):
		return nil, ccl.Errorf(ErrDiffers, "%s: want shape %v", t, expected.shape)
	case isOneForAll && t.Len() == 0:
		return nil, ccl.Errorf(ErrDiffers, "%s: no elements to compare with %v", t, want)
	case !isOneForAll && len(expected.numbers) != t.Len():
		return nil, ccl.Errorf(ErrDiffers, "%s: %d elements, want %d", t, t.Len(), len(expected.numbers))
	}
	return expected.numbers, nil
}

// index returns the coordinates of the element that has this place in row-major order.
func (t *Tensor) index(flat int) []int {
	index := make([]int, len(t.shape))
	for dim, length := range slices.Backward(t.shape) {
		index[dim] = flat % length
		flat /= length
	}
	return index
}
