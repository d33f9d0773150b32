package kernels

import (
	"embed"
	"io/fs"
	"strings"
)

// PTX is the kernels' build for GPUs from Volta on, under any driver from CUDA 11.0 on.
//
//go:embed kernels.ptx
var PTX string

// Title returns the first line of [PTX], which has a hash of the source. The drop-in knows the PTX by it.
func Title() string {
	title, _, _ := strings.Cut(PTX, "\n")
	return title
}

//go:embed c
var embedded embed.FS

// Source is the folder c. Its host.c is the whole of the build for the host.
var Source, _ = fs.Sub(embedded, "c") // the name is valid
