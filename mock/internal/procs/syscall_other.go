//go:build !linux

package procs

func waitsForOthers([]string) bool { return false }
