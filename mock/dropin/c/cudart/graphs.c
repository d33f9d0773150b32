/* Whole graphs, executable graphs, and the user objects that they keep alive. */
#include "../client/graph_dot.h"
#include "../client/graphs.h"
#include "checked.h"

SAME_SIZE(char[EDGE_DATA_BYTES], cudaGraphEdgeData);
SAME_SIZE(struct instantiation, cudaGraphInstantiateParams);
SAME_SIZE(struct update_result, cudaGraphExecUpdateResultInfo);

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags) {
    return CHECKED(graph != NULL && flags == 0, acmock_graph_create((void **)graph, CALLER));
}

cudaError_t cudaGraphClone(cudaGraph_t *clone, cudaGraph_t graph) {
    return CHECKED(clone != NULL, acmock_graph_clone((void **)clone, graph, CALLER));
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return CHECKED(true, acmock_graph_destroy(graph, CALLER)); }

cudaError_t cudaGraphDebugDotPrint(cudaGraph_t graph, const char *path, unsigned flags UNUSED) {
    cudaError_t error = CHECKED(path != NULL, acmock_graph_write_dot(graph, path, CALLER));
    return error == cudaErrorFileNotFound ? runtime_error(cudaErrorOperatingSystem) : error;
}

/* A graph's memory goes back with the graph, so none is cached. */
cudaError_t cudaDeviceGraphMemTrim(int device) { return check_device(device, true); }

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *exec, cudaGraph_t graph, unsigned long long flags) {
    return CHECKED(exec != NULL, acmock_graph_instantiate((void **)exec, graph, flags, CALLER));
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t *exec, cudaGraph_t graph, cudaGraphInstantiateParams *parameters) {
    return CHECKED(exec != NULL && parameters != NULL, acmock_graph_instantiate_with((void **)exec, graph, (void *)parameters, false, CALLER));
}

cudaError_t cudaGraphInstantiateWithParams_ptsz(cudaGraphExec_t *exec, cudaGraph_t graph, cudaGraphInstantiateParams *parameters) {
    return CHECKED(exec != NULL && parameters != NULL, acmock_graph_instantiate_with((void **)exec, graph, (void *)parameters, true, CALLER));
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t exec, unsigned long long *flags) {
    return CHECKED(flags != NULL, acmock_exec_flags(exec, flags, CALLER));
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t exec, cudaGraph_t graph, cudaGraphExecUpdateResultInfo *result) {
    return CHECKED(result != NULL, acmock_exec_update(exec, graph, (void *)result, CALLER));
}

cudaError_t cudaGraphUpload(cudaGraphExec_t exec, cudaStream_t stream) { return CHECKED(true, acmock_exec_upload(exec, stream, CALLER)); }

cudaError_t cudaGraphUpload_ptsz(cudaGraphExec_t exec, cudaStream_t stream) {
    return CHECKED(true, acmock_exec_upload(exec, per_thread(stream), CALLER));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t stream) { return CHECKED(true, acmock_exec_launch(exec, stream, CALLER)); }

cudaError_t cudaGraphLaunch_ptsz(cudaGraphExec_t exec, cudaStream_t stream) {
    return CHECKED(true, acmock_exec_launch(exec, per_thread(stream), CALLER));
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t exec) { return CHECKED(true, acmock_exec_destroy(exec, CALLER)); }

cudaError_t cudaUserObjectCreate(cudaUserObject_t *object, void *argument, cudaHostFn_t destructor, unsigned references, unsigned flags) {
    return CHECKED(object != NULL, acmock_user_object_create((void **)object, argument, destructor, references, flags, DEEP_CALLER));
}

cudaError_t cudaUserObjectRetain(cudaUserObject_t object, unsigned count) {
    return CHECKED(true, acmock_user_object_retain(NULL, object, count, 0, CALLER));
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned count) {
    return CHECKED(true, acmock_user_object_release(NULL, object, count, CALLER));
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count, unsigned flags) {
    return CHECKED(graph != NULL, acmock_user_object_retain(graph, object, count, flags, CALLER));
}

cudaError_t cudaGraphReleaseUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count) {
    return CHECKED(graph != NULL, acmock_user_object_release(graph, object, count, CALLER));
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *exec, cudaGraph_t graph, unsigned long long flags) {
    return CHECKED(exec != NULL, acmock_graph_instantiate((void **)exec, graph, flags, DEEP_CALLER));
}
