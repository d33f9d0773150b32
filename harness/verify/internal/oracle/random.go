package oracle

import "math/bits"

// Mix returns the random word with the given index in a seed's sequence. It is one step of SplitMix64.
// Every input and result is a function of a seed through it.
func Mix(seed uint64, index int) uint64 {
	x := seed + (uint64(index)+1)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Below maps a random word to a number from 0 to limit-1.
func Below(limit, random uint64) uint64 {
	high, _ := bits.Mul64(limit, random)
	return high
}
