package ops

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

// A length travels in the low bits of an int64, with a checksum above them.
// Garbled by a faulty backend, it would otherwise ask for all the host's memory.
const (
	lengthBits = 40
	lengthMask = 1<<lengthBits - 1
)

// withChecksum returns the word in which a length travels. It is never negative.
func withChecksum(length int) int {
	const goldenRatio = 0x9e3779b97f4a7c15 // of Fibonacci hashing, whose top bits depend on all those of the length
	checksum := (uint64(length+1) * goldenRatio) >> (lengthBits + 1)
	return length | int(checksum)<<lengthBits
}

// checkedLength returns the length in a word, and fails if its checksum is wrong.
func checkedLength(word int) (int, error) {
	length := word & lengthMask
	if withChecksum(length) != word {
		return 0, fmt.Errorf("the backend garbled a length, which arrived as %#x", uint64(word))
	}
	return length, nil
}

// gatherLengths returns every rank's length, in rank order.
func gatherLengths(r Rank, own int) ([]int, error) {
	input, err := r.Tensors().Of(withChecksum(own))
	if err != nil {
		return nil, err
	}
	output, err := gather(r, input)
	if err != nil {
		return nil, err
	}
	return readLengths(output)
}

// broadcastLength returns the root's length.
func broadcastLength(r Rank, own, root int) (int, error) {
	input, err := r.Tensors().Of(withChecksum(own))
	if err != nil {
		return 0, err
	}
	output, err := broadcast(r, input, root, ccl.Int64)
	if err != nil {
		return 0, err
	}
	lengths, err := readLengths(output)
	if err != nil {
		return 0, err
	}
	return lengths[0], nil
}

func readLengths(t *tensor.Tensor) ([]int, error) {
	words, err := tensor.Values[int](t)
	if err != nil {
		return nil, err
	}
	lengths := make([]int, len(words))
	for i, word := range words {
		lengths[i], err = checkedLength(word)
		if err != nil {
			return nil, err
		}
	}
	return lengths, nil
}
