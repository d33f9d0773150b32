/* The nodes and edges that a graph has. */
#include "../client/graphs.h"
#include "../client/nodes.h"
#include "checked.h"

/* The library has these names too, which the header turns into those of later versions. */
#undef cuGraphGetEdges
#undef cuGraphNodeGetDependencies
#undef cuGraphNodeGetDependentNodes
#undef cuGraphAddDependencies
#undef cuGraphRemoveDependencies

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    return CHECKED(true, acmock_graph_list(graph, LIST_ALL, nodes, NULL, count, CALLER));
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    return CHECKED(true, acmock_graph_list(graph, LIST_ROOTS, nodes, NULL, count, CALLER));
}

CUresult cuGraphNodeFindInClone(CUgraphNode *copy, CUgraphNode node, CUgraph clone) {
    return CHECKED(copy != NULL, acmock_graph_find_in_clone((void **)copy, node, clone, CALLER));
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) { return CHECKED(type != NULL, acmock_node_kind(node, (int *)type, CALLER)); }

CUresult cuGraphNodeGetContainingGraph(CUgraphNode node, CUgraph *graph) {
    return CHECKED(graph != NULL, acmock_node_graph(node, (void **)graph, CALLER));
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *child) {
    return CHECKED(child != NULL, acmock_node_parameters(node, NODE_CHILD, child, CALLER));
}

CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent *event) {
    return CHECKED(event != NULL, acmock_node_parameters(node, NODE_RECORD_EVENT, event, CALLER));
}

CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent *event) {
    return CHECKED(event != NULL, acmock_node_parameters(node, NODE_WAIT_EVENT, event, CALLER));
}

CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS *host) {
    return CHECKED(host != NULL, acmock_node_parameters(node, NODE_HOST, host, CALLER));
}

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned is_enabled) {
    return CHECKED(true, acmock_node_enable(exec, node, is_enabled != 0, CALLER));
}

CUresult cuGraphNodeGetEnabled(CUgraphExec exec, CUgraphNode node, unsigned *is_enabled) {
    return CHECKED(is_enabled != NULL, acmock_node_is_enabled(exec, node, is_enabled, CALLER));
}

CUresult cuGraphDestroyNode(CUgraphNode node) { return CHECKED(true, acmock_node_destroy(node, CALLER)); }

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *data, size_t *count) {
    return CHECKED(true, acmock_graph_edges(graph, from, to, data, count, CALLER));
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count) {
    return CHECKED(true, acmock_graph_edges(graph, from, to, NULL, count, CALLER));
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *data, size_t *count) {
    return CHECKED(true, acmock_graph_list(node, LIST_BEFORE, nodes, data, count, CALLER));
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *nodes, size_t *count) {
    return CHECKED(true, acmock_graph_list(node, LIST_BEFORE, nodes, NULL, count, CALLER));
}

CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *data, size_t *count) {
    return CHECKED(true, acmock_graph_list(node, LIST_AFTER, nodes, data, count, CALLER));
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *nodes, size_t *count) {
    return CHECKED(true, acmock_graph_list(node, LIST_AFTER, nodes, NULL, count, CALLER));
}

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, const CUgraphEdgeData *data UNUSED,
                                   size_t count) {
    return CHECKED(true, acmock_graph_change_edges(graph, from, to, count, false, CALLER));
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count) {
    return CHECKED(true, acmock_graph_change_edges(graph, from, to, count, false, CALLER));
}

CUresult cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, const CUgraphEdgeData *data UNUSED,
                                      size_t count) {
    return CHECKED(true, acmock_graph_change_edges(graph, from, to, count, true, CALLER));
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count) {
    return CHECKED(true, acmock_graph_change_edges(graph, from, to, count, true, CALLER));
}
