// The native part of PyTorch's support: torch's CUDA device type, over host memory and the CPU's kernels.
// It is compiled for each build of torch, and Python calls it through ctypes.
#include "device.h"
#include "other_backends.h"
#include "python.h"
#include "registration.h"

// It is called once, after allcheck_set_python, and before torch has made any use of CUDA.
EXPORT void allcheck_install() {
    allcheck::install_device();
    allcheck::install_kernels();
    allcheck::install_collective_hooks();
}
