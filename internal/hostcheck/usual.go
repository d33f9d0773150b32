package hostcheck

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// norm is the value that most have.
type norm[T comparable] struct {
	value T
	// count of the total have it. isTie means that as many have some other.
	count, total int
	isTie        bool
}

// usual returns the commonest of the values. In a tie it is the greatest by compare, which should put the better last, or else the first.
func usual[T comparable](values []T, compare func(a, b T) int) norm[T] {
	counts := map[T]int{}
	for _, value := range values {
		counts[value]++
	}
	best := norm[T]{total: len(values)}
	for _, value := range values {
		switch count := counts[value]; {
		case count > best.count:
			best = norm[T]{value: value, count: count, total: len(values)}
		case count == best.count && value != best.value:
			best.isTie = true
			if compare(value, best.value) > 0 {
				best.value = value
			}
		}
	}
	return best
}

// among gives "as on 7 of the 8 hosts".
func (n norm[T]) among(things string) string {
	return fmt.Sprintf("as on %d of the %d %s", n.count, n.total, things)
}

// usualByKey is [usual] for each key. It leaves out a key that has one value only, which can be held against nothing.
func usualByKey[K, T comparable](values map[K][]T, compare func(a, b T) int) map[K]norm[T] {
	norms := map[K]norm[T]{}
	for key, own := range values {
		if len(own) > 1 {
			norms[key] = usual(own, compare)
		}
	}
	return norms
}

// unordered is for values of which none is better than another.
func unordered[T any](_, _ T) int { return 0 }

// trueLast is for values of which true is the better.
func trueLast(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}

// compareVersions puts the newer last. It goes by the runs of digits, so that 9.1 comes before 10.0.
func compareVersions(a, b string) int {
	return cmp.Or(slices.Compare(numbersIn(a), numbersIn(b)), cmp.Compare(a, b))
}

func numbersIn(version string) []int {
	var numbers []int
	for digits := range strings.FieldsFuncSeq(version, func(r rune) bool { return !unicode.IsDigit(r) }) {
		number, _ := strconv.Atoi(digits) // one that is too long reads as the largest
		numbers = append(numbers, number)
	}
	return numbers
}
