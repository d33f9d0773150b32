/* The ways to a kernel or a graph, which the mock lacks. */
#include "../client/client.h"

__attribute__((noinline)) static int refuse(const void *return_address, const char *function) {
    acmock_unsupported(acmock_site(return_address), function, NULL);
    return GPU_NOT_SUPPORTED;
}

/* Defines cuNAME as a function that refuses. */
#define ABSENT(name) __attribute__((weak)) int cu##name(void) { return refuse(__builtin_return_address(0), __func__); }

ABSENT(LaunchKernel) ABSENT(LaunchKernelEx) ABSENT(LaunchCooperativeKernel) ABSENT(LaunchHostFunc) ABSENT(ModuleLoad)
ABSENT(ModuleLoadData) ABSENT(ModuleLoadDataEx) ABSENT(ModuleLoadFatBinary) ABSENT(ModuleGetFunction) ABSENT(ModuleUnload)
ABSENT(LibraryLoadData) ABSENT(LibraryLoadFromFile) ABSENT(LibraryGetKernel) ABSENT(LibraryUnload) ABSENT(StreamBeginCapture_v2)
ABSENT(StreamEndCapture) ABSENT(GraphCreate) ABSENT(GraphInstantiateWithFlags) ABSENT(GraphLaunch) ABSENT(GraphExecDestroy)
ABSENT(GraphDestroy)

/* Only NVIDIA's own runtime asks for the driver's private tables. */
int cuGetExportTable(void) {
    acmock_unsupported(NULL, "NVIDIA's own CUDA runtime", "if it is linked statically, as nvcc does by default, build with -cudart shared");
    return GPU_NOT_SUPPORTED;
}
