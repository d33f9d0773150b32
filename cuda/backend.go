// Package cuda has the backends for real GPUs: NCCL over the CUDA driver, and RCCL over HIP.
//
// The libraries are loaded at run time, so the package builds with no GPU toolkit.
// A process loads one set of them: it can use one of the two backends, not both.
package cuda

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
)

// platform is what differs between the two vendors, besides the symbols in abi.h.
type platform struct {
	backend, library, runtime string
	isHIP                     bool
	// file is the collective library's name, and runtimeFiles are the runtime's, newest first.
	file         string
	runtimeFiles []string
	// homes are variables that may name an installation, and folders are patterns of the usual ones.
	homes, folders []string
	// wheelFolder is where PyTorch's wheels put the library, under site-packages.
	wheelFolder                    string
	installRuntime, installLibrary string
	isInstalledGPU                 func(pciDevice) bool
}

var (
	nvidia = platform{
		backend: "nccl", library: "NCCL", runtime: "CUDA",
		file: "libnccl.so.2", runtimeFiles: []string{"libcuda.so.1"},
		homes:          []string{"NCCL_HOME", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"},
		folders:        []string{"/usr/local/cuda*/lib64", "/usr/local/cuda*/targets/*/lib", "/opt/cuda/lib64", "/usr/local/nccl*/lib"},
		wheelFolder:    "nvidia/nccl/lib",
		installRuntime: "install NVIDIA's driver; in a container, pass the GPUs in (docker run --gpus all)",
		installLibrary: `install it (libnccl2, or "pip install nvidia-nccl-cu12"), or name the file in the nccl.library setting`,
		isInstalledGPU: isNVIDIAGPU,
	}
	amd = platform{
		backend: "rccl", library: "RCCL", runtime: "HIP", isHIP: true,
		file: "librccl.so.1", runtimeFiles: []string{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"},
		homes:          []string{"ROCM_PATH", "CONDA_PREFIX"},
		folders:        []string{"/opt/rocm*/lib"},
		wheelFolder:    "torch/lib",
		installRuntime: "install ROCm; in a container, pass /dev/kfd and /dev/dri in",
		installLibrary: "install ROCm's rccl package, or name the file in the nccl.library setting",
		isInstalledGPU: isAMDAccelerator,
	}
)

// NCCL returns the backend "nccl". The nccl.library setting swaps in any library with NCCL's ABI.
func NCCL() ccl.Backend { return nvidia.describe() }

// RCCL returns the backend "rccl", which runs only when named.
func RCCL() ccl.Backend { return amd.describe() }

func (p platform) describe() ccl.Backend {
	return ccl.Backend{
		Name:      p.backend,
		OnRequest: p.isHIP,
		Installed: func() []string { return installed(pciFolder, p.isInstalledGPU) },
		Survey:    p.survey,
		Open:      p.open,
	}
}

func unavailable(format string, args ...any) error {
	return ccl.Errorf(ccl.ErrUnavailable, "%w", fmt.Errorf(format, args...))
}
