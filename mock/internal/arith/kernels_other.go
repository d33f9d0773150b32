//go:build !amd64

package arith

func processorKernels() kernels { return kernels{} }
