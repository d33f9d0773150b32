//go:build race

package testenv

// Race is true under the race detector.
const Race = true
