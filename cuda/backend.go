// Package cuda has the backends for real GPUs: NCCL over the CUDA driver, and RCCL over HIP.
//
// The libraries are loaded at run time, so the package builds with no GPU toolkit.
// A process loads one set of them: it can use one of the two backends, not both.
//
// abi.h lists all that the binding assumes of the libraries, and calls.h gives each function there a slot, which load.go fills.
// A call goes from Enqueue (enqueue.go), which checks it and finds its addresses (resolve.go), through launches.go to
// ac_issue in calls.c. Waits poll (wait.go), since NCCL has no timeout. Only log_words.go reads NCCL's own words.
package cuda

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/timing"
)

// platform is what differs between the two vendors, besides the symbols in abi.h.
type platform struct {
	// backend, library and runtime are names, such as "nccl", "NCCL" and "CUDA".
	backend, library, runtime string
	isHIP                     bool
	// libraryFile is the collective library's name, and runtimeFiles are the runtime's, newest first.
	libraryFile  string
	runtimeFiles []string
	// homeVariables may name an installation, and folders are patterns of the usual ones.
	homeVariables, folders []string
	// wheelFolder is where PyTorch's wheels put the library, under site-packages.
	wheelFolder string
	// installRuntime and installLibrary tell the user what to do where either is missing.
	installRuntime, installLibrary string
	isInstalledGPU                 func(pciDevice) bool
}

var nvidia = platform{
	backend:        "nccl",
	library:        "NCCL",
	runtime:        "CUDA",
	libraryFile:    "libnccl.so.2",
	runtimeFiles:   []string{"libcuda.so.1"},
	homeVariables:  []string{"NCCL_HOME", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"},
	folders:        []string{"/usr/local/cuda*/lib64", "/usr/local/cuda*/targets/*/lib", "/opt/cuda/lib64", "/usr/local/nccl*/lib"},
	wheelFolder:    "nvidia/nccl/lib",
	installRuntime: "install NVIDIA's driver; in a container, pass the GPUs in (docker run --gpus all)",
	installLibrary: `install it (libnccl2, or "pip install nvidia-nccl-cu12"), or name the file in the nccl.library setting`,
	isInstalledGPU: isNVIDIAGPU,
}

var amd = platform{
	backend:        "rccl",
	library:        "RCCL",
	runtime:        "HIP",
	isHIP:          true,
	libraryFile:    "librccl.so.1",
	runtimeFiles:   []string{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"},
	homeVariables:  []string{"ROCM_PATH", "CONDA_PREFIX"},
	folders:        []string{"/opt/rocm*/lib"},
	wheelFolder:    "torch/lib",
	installRuntime: "install ROCm; in a container, pass /dev/kfd and /dev/dri in",
	installLibrary: "install ROCm's rccl package, or name the file in the nccl.library setting",
	isInstalledGPU: isAMDAccelerator,
}

// NCCL returns the backend "nccl". The nccl.library setting swaps in any library with NCCL's ABI.
// Nothing is loaded until the backend surveys the GPUs or opens a device, which give a [ccl.ErrUnavailable] if that fails.
func NCCL() ccl.Backend { return newBackend(nvidia, timing.Default().Binding) }

// RCCL returns the backend "rccl", which runs only when named. Otherwise it is as [NCCL].
func RCCL() ccl.Backend { return newBackend(amd, timing.Default().Binding) }

// binding is one of the two backends.
type binding struct {
	platform
	timing timing.Binding
}

func newBackend(p platform, waits timing.Binding) ccl.Backend {
	b := binding{platform: p, timing: waits}
	return ccl.Backend{
		Name:      p.backend,
		OnRequest: p.isHIP,
		Installed: func() []string { return installed(pciFolder, p.isInstalledGPU) },
		Survey:    b.survey,
		Open:      b.open,
	}
}

// unavailable returns a [ccl.ErrUnavailable].
func unavailable(format string, args ...any) error {
	return ccl.Errorf(ccl.ErrUnavailable, format, args...)
}
