/* The driver's streams, graphs and kernels. It needs kernels to be skipped. */
#include <cuda.h>

#include "expect.h"

CUresult cuStreamBeginCapture_v2_ptsz(CUstream stream, CUstreamCaptureMode mode);
CUresult cuLaunchHostFunc_ptsz(CUstream stream, CUhostFn function, void *argument);
CUresult cuStreamEndCapture_ptsz(CUstream stream, CUgraph *graph);

static CUstream stream;
static CUfunction kernel;

static void streams_and_events(CUcontext context) {
    int least, greatest, priority;
    CUcontext owner;
    CUevent event;
    float milliseconds = -1;
    OK(cuCtxGetStreamPriorityRange(&least, &greatest));
    OK(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, greatest));
    EXPECT(cuStreamGetPriority(stream, &priority) == CUDA_SUCCESS && priority == greatest);
    EXPECT(cuStreamGetCtx(stream, &owner) == CUDA_SUCCESS && owner == context);
    OK(cuEventCreate(&event, CU_EVENT_BLOCKING_SYNC));
    OK(cuEventRecord(event, stream));
    OK(cuEventSynchronize(event));
    EXPECT(cuEventElapsedTime(&milliseconds, event, event) == CUDA_SUCCESS && milliseconds == 0);
    OK(cuEventDestroy(event));
}

static void kernels(CUmodule module) {
    CUfunction again;
    const char *name;
    int grid, block, blocks;
    OK(cuModuleGetFunction(&kernel, module, "scale"));
    EXPECT(cuModuleGetFunction(&again, module, "scale") == CUDA_SUCCESS && again == kernel);
    EXPECT(cuFuncGetName(&name, kernel) == CUDA_SUCCESS && strcmp(name, "scale") == 0);
    EXPECT(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 256, 0) == CUDA_SUCCESS && blocks == 8);
    EXPECT(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 256, 100 << 10) == CUDA_SUCCESS && blocks == 2);
    EXPECT(cuOccupancyMaxPotentialBlockSize(&grid, &block, kernel, NULL, 0, 0) == CUDA_SUCCESS && block == 1024 && grid == 264);
    OK(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 100 << 10));
    size_t spare;
    EXPECT(cuOccupancyAvailableDynamicSMemPerBlock(&spare, kernel, 4, 256) == CUDA_SUCCESS && spare == 56 << 10);
    OK(cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 100 << 10, stream, NULL, NULL));
    OK(cuLaunchCooperativeKernel(kernel, (unsigned)grid, 1, 1, (unsigned)block, 1, 1, 0, stream, NULL));
}

static void graphs(void) {
    int calls = 0;
    CUgraph graph;
    CUgraphExec exec;
    CUgraphNode host, copy, launch;
    CUdeviceptr device;
    size_t count = 1;
    OK(cuMemAlloc(&device, sizeof calls));
    OK(cuStreamBeginCapture_v2_ptsz(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuLaunchHostFunc_ptsz(NULL, add_one, &calls));
    OK(cuStreamEndCapture_ptsz(NULL, &graph));
    OK(cuGraphGetNodes(graph, &host, &count));
    CUDA_MEMCPY3D upload = {.srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = &calls, .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = device,
                            .WidthInBytes = sizeof calls, .Height = 1, .Depth = 1};
    OK(cuGraphAddMemcpyNode(&copy, graph, &host, 1, &upload, NULL));
    CUgraphNodeParams any = {.type = CU_GRAPH_NODE_TYPE_KERNEL, .kernel = {kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL, NULL}};
    OK(cuGraphAddNode(&launch, graph, &copy, NULL, 1, &any));
    CUDA_GRAPH_INSTANTIATE_PARAMS parameters = {.flags = CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD, .hUploadStream = stream};
    EXPECT(cuGraphInstantiateWithParams(&exec, graph, &parameters) == CUDA_SUCCESS && parameters.result_out == CUDA_GRAPH_INSTANTIATE_SUCCESS);
    OK(cuGraphLaunch(exec, stream));
    OK(cuGraphLaunch(exec, stream));
    OK(cuStreamSynchronize(stream));
    int uploaded = 0;
    EXPECT(cuMemcpyDtoH(&uploaded, device, sizeof uploaded) == CUDA_SUCCESS && uploaded == 2);
    OK(cuGraphExecDestroy(exec));
    OK(cuGraphDestroy(graph));
    OK(cuMemFree(device));
}

int main(void) {
    CUcontext context;
    CUmodule module;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    if (cuModuleLoadData(&module, ".version 8.0") != CUDA_SUCCESS) return 0;
    streams_and_events(context);
    kernels(module);
    graphs();
    OK(cuModuleUnload(module));
    OK(cuStreamDestroy(stream));
    return 0;
}
