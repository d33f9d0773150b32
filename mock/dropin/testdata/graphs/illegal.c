/* Makes each mistake that CUDA itself refuses with streams, events and captures, and expects CUDA's result. */
#include <cuda_runtime.h>
#include <nccl.h>

#include "expect.h"

static cudaStream_t stream, side, blocking;
static cudaEvent_t event;
static cudaGraph_t graph;
static int *device;

static void begin(cudaStream_t origin) {
    OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
    OK(cudaMemsetAsync(device, 0, BYTES, origin));
}

/* The calls that follow from an invalidation are no further mistakes. */
static void expect_invalidated(cudaStream_t origin) {
    enum cudaStreamCaptureStatus state;
    EXPECT(cudaStreamIsCapturing(origin, &state) == cudaSuccess && state == cudaStreamCaptureStatusInvalidated);
    GIVES(cudaErrorStreamCaptureInvalidated, cudaMemsetAsync(device, 0, BYTES, origin));
    GIVES(cudaErrorStreamCaptureInvalidated, cudaStreamEndCapture(origin, &graph));
    EXPECT(graph == NULL && cudaStreamIsCapturing(origin, &state) == cudaSuccess && state == cudaStreamCaptureStatusNone);
}

#define INVALIDATES(origin, result, call) (begin(origin), GIVES(result, call), expect_invalidated(origin))

static void callback(cudaStream_t named, cudaError_t status, void *argument) { printf("called: %p %d %p\n", (void *)named, status, argument); }

static void *allocate(void *buffer) {
    GIVES(cudaErrorStreamCaptureUnsupported, cudaMalloc(&buffer, BYTES));
    return NULL;
}

static void *end_capture(void *unused) {
    GIVES(cudaErrorStreamCaptureWrongThread, cudaStreamEndCapture(stream, &graph));
    return unused;
}

static void calls_that_invalidate(void) {
    void *buffer;
    int value;
    OK(cudaEventRecord(event, side));
    INVALIDATES(stream, cudaErrorStreamCaptureUnsupported, cudaStreamSynchronize(stream));
    INVALIDATES(stream, cudaErrorStreamCaptureUnsupported, cudaStreamQuery(stream));
    INVALIDATES(stream, cudaErrorStreamCaptureUnsupported, cudaDeviceSynchronize());
    INVALIDATES(stream, cudaErrorStreamCaptureUnsupported, cudaStreamAddCallback(stream, callback, NULL, 0));
    INVALIDATES(stream, cudaErrorStreamCaptureUnsupported, cudaMalloc(&buffer, BYTES));
    INVALIDATES(stream, cudaErrorStreamCaptureUnsupported, cudaFree(device));
    INVALIDATES(stream, cudaErrorStreamCaptureUnsupported, cudaEventQuery(event));
    INVALIDATES(stream, cudaErrorStreamCaptureIsolation, cudaStreamWaitEvent(stream, event, 0));
    INVALIDATES(stream, cudaErrorCapturedEvent, cudaEventRecord(event, stream) | cudaEventSynchronize(event));
    INVALIDATES(blocking, cudaErrorStreamCaptureImplicit, cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost));
    INVALIDATES(blocking, cudaErrorStreamCaptureImplicit, cudaMemset(device, 0, BYTES));
    begin(stream);
    on_another_thread(allocate);
    expect_invalidated(stream);
}

static void wrong_starts_and_ends(void) {
    enum cudaStreamCaptureStatus state;
    GIVES(cudaErrorStreamCaptureUnsupported, cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
    GIVES(cudaErrorIllegalState, cudaStreamEndCapture(stream, &graph));
    begin(blocking);
    GIVES(cudaErrorIllegalState, cudaStreamBeginCapture(blocking, cudaStreamCaptureModeGlobal));
    GIVES(cudaErrorStreamCaptureImplicit, cudaStreamIsCapturing(NULL, &state)); /* an answer, and no mistake */
    OK(cudaStreamEndCapture(blocking, &graph) | cudaGraphDestroy(graph));
    begin(stream);
    on_another_thread(end_capture);
}

static void wrong_forks(void) {
    begin(stream);
    OK(cudaEventRecord(event, stream) | cudaStreamWaitEvent(side, event, 0));
    OK(cudaMemsetAsync(device, 0, BYTES, side));
    GIVES(cudaErrorStreamCaptureUnjoined, cudaStreamEndCapture(stream, &graph));
    begin(stream);
    OK(cudaEventRecord(event, stream) | cudaStreamWaitEvent(side, event, 0));
    GIVES(cudaErrorStreamCaptureUnmatched, cudaStreamEndCapture(side, &graph));
    expect_invalidated(stream);
    begin(stream);
    OK(cudaEventRecord(event, stream));
    INVALIDATES(side, cudaErrorStreamCaptureMerge, cudaStreamWaitEvent(side, event, 0));
    expect_invalidated(stream);
}

static void a_group_that_is_partly_captured(void) {
    ncclComm_t comm;
    OK(ncclCommInitAll(&comm, 1, NULL));
    begin(stream);
    OK(ncclGroupStart());
    OK(ncclSend(device, 1, ncclInt, 0, comm, stream));
    OK(ncclRecv(device + 1, 1, ncclInt, 0, comm, side));
    GIVES(ncclInvalidUsage, ncclGroupEnd());
    OK(cudaStreamEndCapture(stream, &graph) | cudaGraphDestroy(graph));
    OK(ncclCommAbort(comm));
}

static void wrong_graphs(void) {
    void *buffer;
    cudaGraphExec_t exec;
    cudaGraphNode_t first, second;
    begin(stream);
    GIVES(cudaErrorInvalidValue, cudaFreeAsync(device, stream));
    OK(cudaMallocAsync(&buffer, BYTES, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    INVALIDATES(side, cudaErrorStreamCaptureUnsupported, cudaGraphLaunch(exec, side));
    OK(cudaGraphLaunch(exec, stream));
    GIVES(cudaErrorInvalidValue, cudaGraphLaunch(exec, stream));
    OK(cudaGraphExecDestroy(exec));
    GIVES(cudaErrorInvalidValue, cudaGraphLaunch(exec, stream));
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddEmptyNode(&first, graph, NULL, 0));
    OK(cudaGraphAddEmptyNode(&second, graph, &first, 1));
    OK(cudaGraphAddDependencies(graph, &second, &first, NULL, 1));
    GIVES(cudaErrorInvalidValue, cudaGraphInstantiate(&exec, graph, 0));
}

static void call_cuda(void *unused) { GIVES(cudaErrorNotPermitted, cudaMemsetAsync(device, unused != NULL, BYTES, stream)); }

static void wrong_streams_and_events(void) {
    cudaEvent_t shared;
    cudaIpcEventHandle_t handle;
    float milliseconds;
    OK(cudaLaunchHostFunc(stream, call_cuda, NULL));
    OK(cudaStreamSynchronize(stream));
    OK(cudaEventRecord(event, stream));
    GIVES(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, event, event));
    GIVES(cudaErrorInvalidResourceHandle, cudaIpcGetEventHandle(&handle, event));
    GIVES(cudaErrorIllegalState, cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal));
    GIVES(cudaErrorInvalidValue, cudaEventCreateWithFlags(&shared, cudaEventInterprocess));
    OK(cudaSetDevice(1));
    OK(cudaEventCreateWithFlags(&shared, cudaEventInterprocess | cudaEventDisableTiming));
    GIVES(cudaErrorInvalidResourceHandle, cudaEventRecord(shared, stream));
    OK(cudaIpcGetEventHandle(&handle, shared));
    GIVES(cudaErrorDeviceUninitialized, cudaIpcOpenEventHandle(&shared, handle));
    OK(cudaStreamDestroy(side));
    GIVES(cudaErrorInvalidResourceHandle, cudaStreamSynchronize(side));
}

int main(void) {
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    OK(cudaStreamCreate(&blocking));
    OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    OK(cudaMalloc((void **)&device, BYTES));
    a_group_that_is_partly_captured();
    calls_that_invalidate();
    wrong_starts_and_ends();
    wrong_forks();
    wrong_graphs();
    wrong_streams_and_events();
    return 0;
}
