/* The capture of graphs, and their launch. */
#include "../client/graphs.h"

#include "../client/capture.h"
#include "api.h"

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_capture_begin(stream, (unsigned)mode, NULL, NULL, 0, CALLER));
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph) {
    hipError_t error = check_arguments(graph != NULL);
    if (error != hipSuccess) return error;
    return hip_result(acmock_capture_end(stream, (void **)graph, CALLER));
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *exec, hipGraph_t graph, unsigned long long flags) {
    hipError_t error = check_arguments(exec != NULL);
    if (error != hipSuccess) return error;
    return hip_result(acmock_graph_instantiate((void **)exec, graph, flags, CALLER));
}

hipError_t hipGraphLaunch(hipGraphExec_t exec, hipStream_t stream) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_exec_launch(exec, stream, CALLER));
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_graph_destroy(graph, CALLER));
}

hipError_t hipGraphExecDestroy(hipGraphExec_t exec) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_exec_destroy(exec, CALLER));
}
