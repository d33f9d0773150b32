package ops

import "fmt"

// A length travels with a check in its top bits. Garbled by a faulty backend, it would otherwise ask for all the host's memory.
const lengthBits = 40

func sealed(length int) int {
	return length | int(uint64(length+1)*0x9e3779b97f4a7c15>>(lengthBits+1))<<lengthBits
}

func unsealed(word int) (int, error) {
	if length := word & (1<<lengthBits - 1); sealed(length) == word {
		return length, nil
	}
	return 0, fmt.Errorf("the backend garbled a length, which arrived as %#x", uint64(word))
}
