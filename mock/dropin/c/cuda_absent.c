/* libcuda.so.1: the ways to a kernel or a graph, which the mock lacks. */
#include "gpu_results.h"
#include "mock.h"

__attribute__((noinline)) static int refuse(const void *return_address, const char *what) {
    acmock_unsupported(acmock_site(return_address), what, NULL);
    return GPU_NOT_SUPPORTED;
}

#define NO(name) int cu##name(void) { return refuse(__builtin_return_address(0), __func__); }
NO(LaunchKernel) NO(LaunchKernelEx) NO(LaunchCooperativeKernel) NO(LaunchHostFunc)
NO(ModuleLoad) NO(ModuleLoadData) NO(ModuleLoadDataEx) NO(ModuleLoadFatBinary) NO(ModuleGetFunction) NO(ModuleUnload)
NO(LibraryLoadData) NO(LibraryLoadFromFile) NO(LibraryGetKernel) NO(LibraryUnload)
NO(StreamBeginCapture_v2) NO(StreamEndCapture) NO(GraphCreate) NO(GraphInstantiateWithFlags) NO(GraphLaunch) NO(GraphExecDestroy) NO(GraphDestroy)

/* Only NVIDIA's own runtime asks for the driver's private tables. */
int cuGetExportTable(void) {
    acmock_unsupported(NULL, "NVIDIA's own CUDA runtime", "if it is linked statically, as nvcc does by default, build with -cudart shared");
    return GPU_NOT_SUPPORTED;
}
