//go:build !linux

package proc

// runningImage is the executable's own path: only Linux has one that outlasts the file.
func runningImage(executable string) string { return executable }
