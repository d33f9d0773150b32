/* Whole graphs, executable graphs, and the user objects that they keep alive. */
#include "../client/graph_dot.h"
#include "../client/graphs.h"
#include "checked.h"
#include "devices.h"

SAME_SIZE(char[EDGE_DATA_BYTES], CUgraphEdgeData);
SAME_SIZE(struct instantiation, CUDA_GRAPH_INSTANTIATE_PARAMS);
SAME_SIZE(struct update_result, CUgraphExecUpdateResultInfo);

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) { return CHECKED(graph != NULL && flags == 0, acmock_graph_create((void **)graph, CALLER)); }

CUresult cuGraphClone(CUgraph *clone, CUgraph graph) { return CHECKED(clone != NULL, acmock_graph_clone((void **)clone, graph, CALLER)); }

CUresult cuGraphDestroy(CUgraph graph) { return CHECKED(true, acmock_graph_destroy(graph, CALLER)); }

CUresult cuGraphDebugDotPrint(CUgraph graph, const char *path, unsigned flags UNUSED) {
    CUresult result = CHECKED(path != NULL, acmock_graph_write_dot(graph, path, CALLER));
    return result == CUDA_ERROR_FILE_NOT_FOUND ? CUDA_ERROR_OPERATING_SYSTEM : result;
}

/* A graph's memory goes back with the graph, so none is cached. */
CUresult cuDeviceGraphMemTrim(CUdevice device) { return check_device(device, true); }

CUresult cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph, unsigned long long flags) {
    return CHECKED(exec != NULL, acmock_graph_instantiate((void **)exec, graph, flags, CALLER));
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *exec, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *parameters) {
    return CHECKED(exec != NULL && parameters != NULL, acmock_graph_instantiate_with((void **)exec, graph, (void *)parameters, false, CALLER));
}

CUresult cuGraphInstantiateWithParams_ptsz(CUgraphExec *exec, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *parameters) {
    return CHECKED(exec != NULL && parameters != NULL, acmock_graph_instantiate_with((void **)exec, graph, (void *)parameters, true, CALLER));
}

CUresult cuGraphExecGetFlags(CUgraphExec exec, cuuint64_t *flags) { return CHECKED(flags != NULL, acmock_exec_flags(exec, flags, CALLER)); }

CUresult cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *result) {
    return CHECKED(result != NULL, acmock_exec_update(exec, graph, (void *)result, CALLER));
}

CUresult cuGraphUpload(CUgraphExec exec, CUstream stream) { return ON_STREAM(stream, true, acmock_exec_upload(exec, stream, CALLER)); }

CUresult cuGraphUpload_ptsz(CUgraphExec exec, CUstream stream) {
    return ON_STREAM(stream, true, acmock_exec_upload(exec, own_if_null(stream), CALLER));
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream) { return ON_STREAM(stream, true, acmock_exec_launch(exec, stream, CALLER)); }

CUresult cuGraphLaunch_ptsz(CUgraphExec exec, CUstream stream) {
    return ON_STREAM(stream, true, acmock_exec_launch(exec, own_if_null(stream), CALLER));
}

CUresult cuGraphExecDestroy(CUgraphExec exec) { return CHECKED(true, acmock_exec_destroy(exec, CALLER)); }

CUresult cuUserObjectCreate(CUuserObject *object, void *argument, CUhostFn destructor, unsigned references, unsigned flags) {
    return CHECKED(object != NULL, acmock_user_object_create((void **)object, argument, destructor, references, flags, DEEP_CALLER));
}

CUresult cuUserObjectRetain(CUuserObject object, unsigned count) {
    return CHECKED(true, acmock_user_object_retain(NULL, object, count, 0, CALLER));
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) { return CHECKED(true, acmock_user_object_release(NULL, object, count, CALLER)); }

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags) {
    return CHECKED(graph != NULL, acmock_user_object_retain(graph, object, count, flags, CALLER));
}

CUresult cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count) {
    return CHECKED(graph != NULL, acmock_user_object_release(graph, object, count, CALLER));
}

CUresult cuGraphInstantiate_v2(CUgraphExec *exec, CUgraph graph, CUgraphNode *failed UNUSED, char *log UNUSED, size_t log_size UNUSED) {
    return CHECKED(exec != NULL, acmock_graph_instantiate((void **)exec, graph, 0, CALLER));
}
