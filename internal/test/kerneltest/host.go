//go:build cgo

package kerneltest

/*
#cgo CFLAGS: -O2 -Wall -Wextra -Wno-unused-parameter
#include <stdint.h>
#include "../../kernels/c/host.c"

static void launch(int fills, void *job, void *memory, uintptr_t start, unsigned blocks) {
    (fills ? host_build_fill : host_build_check)(job, (void *)((uintptr_t)memory - start), blocks);
}
*/
import "C"

import (
	"unsafe"

	"github.com/allcheck/allcheck/internal/kernels"
)

// HostBuild is the [Engine] that the drop-in has too.
func HostBuild(l Launch) error {
	var fills C.int
	if l.Kernel == kernels.Fill {
		fills = 1
	}
	C.launch(fills, unsafe.Pointer(&l.Job[0]), unsafe.Pointer(&l.Memory[0]), C.uintptr_t(l.Start), C.unsigned(l.Blocks))
	return nil
}
