/* Makes the calls that nvcc's code does for kernels and variables. It needs kernels to be skipped.
 * With an argument it then makes each mistake that CUDA refuses. */
#include <cuda_runtime.h>
#include <sys/mman.h>

#include "expect.h"

void **__cudaRegisterFatBinary(void *code);
void __cudaUnregisterFatBinary(void **code);
void __cudaRegisterFunction(void **code, const char *stub, char *function, const char *name);
void __cudaRegisterVar(void **code, char *symbol, char *address, const char *name, int is_extern, size_t size);
void __cudaRegisterManagedVar(void **code, void **pointer, char *address, const char *name, int is_extern, size_t size);
char __cudaInitModule(void **code);
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream);
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub);
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes, cudaStream_t stream);

/* This is scale<<<blocks, threads, shared_bytes, stream>>>(), and then cudaGetLastError(). */
#define SCALE(blocks, threads, shared_bytes, stream) \
    (__cudaPushCallConfiguration((dim3){blocks, 1, 1}, (dim3){threads, 1, 1}, shared_bytes, stream) != 0 ? (void)0 : scale(), cudaGetLastError())

static int table[COUNT], *managed;

static void scale(void) {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
    cudaKernel_t kernel;
    OK(__cudaPopCallConfiguration(&grid, &block, &shared_bytes, &stream));
    OK(__cudaGetKernel(&kernel, (const void *)scale));
    __cudaLaunchKernel(kernel, grid, block, NULL, shared_bytes, stream);
}

static void launches(cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(SCALE(4, 256, 0, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaGraphExecDestroy(exec));
    OK(cudaGraphDestroy(graph));

    struct cudaFuncAttributes attributes;
    const char *name;
    EXPECT(cudaFuncGetAttributes(&attributes, (const void *)scale) == cudaSuccess && attributes.maxThreadsPerBlock == 1024);
    EXPECT(cudaFuncGetName(&name, (const void *)scale) == cudaSuccess && strcmp(name, "_Z5scalev") == 0);
}

static void variables(void **code) {
    int value = 7, *address;
    size_t size, available;
    OK(cudaMemcpyToSymbol(table, &value, sizeof value, sizeof value, cudaMemcpyHostToDevice));
    EXPECT(cudaGetSymbolSize(&size, table) == cudaSuccess && size == BYTES && cudaGetSymbolAddress((void **)&address, table) == cudaSuccess);
    EXPECT(cudaMemcpy(&value, address + 2, sizeof value, cudaMemcpyDeviceToHost) == cudaSuccess && value == 0);
    EXPECT(cudaMemcpy(&value, address + 1, sizeof value, cudaMemcpyDeviceToHost) == cudaSuccess && value == 7);
    OK(cudaSetDevice(1));
    EXPECT(cudaMemcpyFromSymbol(&value, table, sizeof value, sizeof value, cudaMemcpyDeviceToHost) == cudaSuccess && value == 0);
    OK(cudaDeviceReset());
    EXPECT(cudaMemGetInfo(&available, &size) == cudaSuccess && available == size);
    EXPECT(cudaMemcpyFromSymbol(&value, table, sizeof value, 0, cudaMemcpyDeviceToHost) == cudaSuccess && value == 0);
    OK(cudaSetDevice(0));
    EXPECT(__cudaInitModule(code) && *managed == 0);
}

/* A library with a variable is loaded, and then closed. */
static void unloading(void) {
    size_t size;
    void **library = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void **code = __cudaRegisterFatBinary(library);
    __cudaRegisterManagedVar(code, library + 1, NULL, "of_library", 0, sizeof(int));
    __cudaUnregisterFatBinary(code);
    OK(mprotect(library, BYTES, PROT_NONE));
    OK(cudaGetSymbolSize(&size, table));
}

/* A library's kernel belongs to no context, and so runs on its stream's GPU. */
static void library_kernels(cudaStream_t stream, int is_wrong) {
    cudaLibrary_t library;
    cudaKernel_t kernel;
    const dim3 one = {1, 1, 1};
    OK(cudaLibraryLoadData(&library, ".version 8.0", NULL, NULL, 0, NULL, NULL, 0));
    OK(cudaLibraryGetKernel(&kernel, library, "shift"));
    OK(cudaSetDevice(1));
    OK(cudaLaunchKernel(kernel, one, one, NULL, 0, stream));
    OK(SCALE(1, 1, 0, NULL));
    if (is_wrong) GIVES(cudaErrorInvalidResourceHandle, SCALE(1, 1, 0, stream));
    OK(cudaDeviceSynchronize());
    OK(cudaSetDevice(0));
    OK(cudaStreamSynchronize(stream));
    OK(cudaLibraryUnload(library));
    if (is_wrong) GIVES(cudaErrorInvalidResourceHandle, cudaLaunchKernel(kernel, one, one, NULL, 0, stream));
}

static void mistakes(cudaStream_t stream) {
    GIVES(cudaErrorInvalidConfiguration, SCALE(0, 256, 0, stream));
    GIVES(cudaErrorInvalidConfiguration, SCALE(1, 2048, 0, stream));
    GIVES(cudaErrorInvalidValue, SCALE(1, 256, 64 << 10, stream));
    GIVES(cudaErrorCooperativeLaunchTooLarge, cudaLaunchCooperativeKernel((const void *)scale, (dim3){265, 1, 1}, (dim3){1024, 1, 1}, NULL, 0, stream));
    GIVES(cudaErrorInvalidValue, cudaMemcpyToSymbol(table, table, BYTES, 1, cudaMemcpyHostToDevice));
    GIVES(cudaErrorInvalidSymbol, cudaMemcpyToSymbol(&stream, table, 1, 0, cudaMemcpyHostToDevice));
    GIVES(cudaErrorInvalidMemcpyDirection, cudaMemcpyToSymbol(table, table, 1, 0, cudaMemcpyDeviceToHost));
    GIVES(cudaErrorInvalidMemcpyDirection, cudaMemcpyFromSymbol(table, table, 1, 0, cudaMemcpyHostToDevice));
}

int main(int argc, char **argv) {
    cudaStream_t stream;
    void **code = __cudaRegisterFatBinary(argv);
    __cudaRegisterFunction(code, (const char *)scale, NULL, "_Z5scalev");
    __cudaRegisterVar(code, (char *)table, NULL, "table", 0, sizeof table);
    __cudaRegisterManagedVar(code, (void **)&managed, NULL, "managed", 0, sizeof *managed);
    if (SCALE(1, 1, 0, NULL) == cudaErrorNotSupported) return 0;
    OK(cudaStreamCreate(&stream));
    launches(stream);
    variables(code);
    unloading();
    library_kernels(stream, argc > 1);
    if (argc > 1) mistakes(stream);
    OK(cudaStreamDestroy(stream));
    return 0;
}
