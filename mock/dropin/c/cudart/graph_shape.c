/* The nodes and edges that a graph has. */
#include "../client/graphs.h"
#include "../client/nodes.h"
#include "checked.h"

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
    return CHECKED(true, acmock_graph_list(graph, LIST_ALL, nodes, NULL, count, CALLER));
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
    return CHECKED(true, acmock_graph_list(graph, LIST_ROOTS, nodes, NULL, count, CALLER));
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t *copy, cudaGraphNode_t node, cudaGraph_t clone) {
    return CHECKED(copy != NULL, acmock_graph_find_in_clone((void **)copy, node, clone, CALLER));
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *type) {
    return CHECKED(type != NULL, acmock_node_kind(node, (int *)type, CALLER));
}

cudaError_t cudaGraphNodeGetContainingGraph(cudaGraphNode_t node, cudaGraph_t *graph) {
    return CHECKED(graph != NULL, acmock_node_graph(node, (void **)graph, CALLER));
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t *child) {
    return CHECKED(child != NULL, acmock_node_parameters(node, NODE_CHILD, child, CALLER));
}

cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t *event) {
    return CHECKED(event != NULL, acmock_node_parameters(node, NODE_RECORD_EVENT, event, CALLER));
}

cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t *event) {
    return CHECKED(event != NULL, acmock_node_parameters(node, NODE_WAIT_EVENT, event, CALLER));
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, struct cudaHostNodeParams *host) {
    return CHECKED(host != NULL, acmock_node_parameters(node, NODE_HOST, host, CALLER));
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t exec, cudaGraphNode_t node, unsigned is_enabled) {
    return CHECKED(true, acmock_node_enable(exec, node, is_enabled != 0, CALLER));
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t exec, cudaGraphNode_t node, unsigned *is_enabled) {
    return CHECKED(is_enabled != NULL, acmock_node_is_enabled(exec, node, is_enabled, CALLER));
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) { return CHECKED(true, acmock_node_destroy(node, CALLER)); }

cudaError_t cudaGraphGetEdges_v2(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, cudaGraphEdgeData *data, size_t *count) {
    return CHECKED(true, acmock_graph_edges(graph, from, to, data, count, CALLER));
}

cudaError_t cudaGraphGetEdges_v1(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, size_t *count) {
    return CHECKED(true, acmock_graph_edges(graph, from, to, NULL, count, CALLER));
}

cudaError_t cudaGraphNodeGetDependencies_v2(cudaGraphNode_t node, cudaGraphNode_t *nodes, cudaGraphEdgeData *data, size_t *count) {
    return CHECKED(true, acmock_graph_list(node, LIST_BEFORE, nodes, data, count, CALLER));
}

cudaError_t cudaGraphNodeGetDependencies_v1(cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count) {
    return CHECKED(true, acmock_graph_list(node, LIST_BEFORE, nodes, NULL, count, CALLER));
}

cudaError_t cudaGraphNodeGetDependentNodes_v2(cudaGraphNode_t node, cudaGraphNode_t *nodes, cudaGraphEdgeData *data, size_t *count) {
    return CHECKED(true, acmock_graph_list(node, LIST_AFTER, nodes, data, count, CALLER));
}

cudaError_t cudaGraphNodeGetDependentNodes_v1(cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count) {
    return CHECKED(true, acmock_graph_list(node, LIST_AFTER, nodes, NULL, count, CALLER));
}

cudaError_t cudaGraphAddDependencies_v2(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                        const cudaGraphEdgeData *data UNUSED, size_t count) {
    return CHECKED(true, acmock_graph_change_edges(graph, from, to, count, false, CALLER));
}

cudaError_t cudaGraphAddDependencies_v1(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count) {
    return CHECKED(true, acmock_graph_change_edges(graph, from, to, count, false, CALLER));
}

cudaError_t cudaGraphRemoveDependencies_v2(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                           const cudaGraphEdgeData *data UNUSED, size_t count) {
    return CHECKED(true, acmock_graph_change_edges(graph, from, to, count, true, CALLER));
}

cudaError_t cudaGraphRemoveDependencies_v1(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count) {
    return CHECKED(true, acmock_graph_change_edges(graph, from, to, count, true, CALLER));
}

/* Each name is that of the first version in CUDA 12, and of the latest in CUDA 13. */
#ifdef CUDART_12
ALSO_NAMED(cudaGraphGetEdges_v1, cudaGraphGetEdges);
ALSO_NAMED(cudaGraphNodeGetDependencies_v1, cudaGraphNodeGetDependencies);
ALSO_NAMED(cudaGraphNodeGetDependentNodes_v1, cudaGraphNodeGetDependentNodes);
ALSO_NAMED(cudaGraphAddDependencies_v1, cudaGraphAddDependencies);
ALSO_NAMED(cudaGraphRemoveDependencies_v1, cudaGraphRemoveDependencies);
#else
ALSO_NAMED(cudaGraphGetEdges_v2, cudaGraphGetEdges);
ALSO_NAMED(cudaGraphNodeGetDependencies_v2, cudaGraphNodeGetDependencies);
ALSO_NAMED(cudaGraphNodeGetDependentNodes_v2, cudaGraphNodeGetDependentNodes);
ALSO_NAMED(cudaGraphAddDependencies_v2, cudaGraphAddDependencies);
ALSO_NAMED(cudaGraphRemoveDependencies_v2, cudaGraphRemoveDependencies);
#endif
