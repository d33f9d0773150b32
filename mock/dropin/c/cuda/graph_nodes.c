/* Adding nodes to a graph, and changing what they do. A copy or a fill finds its GPU from its memory, and needs no context. */
#include "../client/nodes.h"
#include "checked.h"

/* The library has this name too, which the header turns into that of the second version. */
#undef cuGraphAddNode

SAME_SIZE(struct fill_parameters, CUDA_MEMSET_NODE_PARAMS);
SAME_SIZE(struct host_parameters, CUDA_HOST_NODE_PARAMS);

static struct node_spec kernel_spec(const CUDA_KERNEL_NODE_PARAMS *kernel) {
    struct launch launch = {
        .kernel = kernel->func != NULL ? (void *)kernel->func : (void *)kernel->kern,
        .grid = {kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ},
        .block = {kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ},
        .shared_bytes = kernel->sharedMemBytes,
    };
    return (struct node_spec){.kind = NODE_KERNEL, .kernel = launch};
}

static struct node_spec box_spec(const CUDA_MEMCPY3D *copy) {
    uintptr_t to = copy->dstMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->dstHost : copy->dstDevice;
    uintptr_t from = copy->srcMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->srcHost : copy->srcDevice;
    to += (copy->dstZ * copy->dstHeight + copy->dstY) * copy->dstPitch + copy->dstXInBytes;
    from += (copy->srcZ * copy->srcHeight + copy->srcY) * copy->srcPitch + copy->srcXInBytes;
    struct copied_box box = {
        .to = {.start = (char *)to, .pitch = copy->dstPitch, .slice_pitch = copy->dstPitch * copy->dstHeight},
        .from = {.start = (char *)from, .pitch = copy->srcPitch, .slice_pitch = copy->srcPitch * copy->srcHeight},
        .width = copy->WidthInBytes,
        .height = copy->Height,
        .depth = copy->Depth,
        .uses_array = copy->dstMemoryType == CU_MEMORYTYPE_ARRAY || copy->srcMemoryType == CU_MEMORYTYPE_ARRAY,
    };
    return (struct node_spec){.kind = NODE_COPY, .copy = box};
}

/* The parameters of each kind begin as those of its own function do. */
static struct node_spec any_spec(const CUgraphNodeParams *any) {
    if (any->type == CU_GRAPH_NODE_TYPE_KERNEL) return kernel_spec((const void *)&any->kernel);
    if (any->type == CU_GRAPH_NODE_TYPE_MEMCPY) return box_spec(&any->memcpy.copyParams);
    return acmock_node_spec((int)any->type, any->reserved1);
}

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count) {
    return CHECKED(true, acmock_node_add((void **)node, graph, after, count, acmock_node_spec(NODE_EMPTY, NULL), CALLER));
}

CUresult cuGraphAddHostNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, const CUDA_HOST_NODE_PARAMS *host) {
    return CHECKED(host != NULL, acmock_node_add((void **)node, graph, after, count, acmock_node_spec(NODE_HOST, host), CALLER));
}

CUresult cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS *host) {
    return CHECKED(host != NULL, acmock_node_set(NULL, node, acmock_node_spec(NODE_HOST, host), CALLER));
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec exec, CUgraphNode node, const CUDA_HOST_NODE_PARAMS *host) {
    return CHECKED(exec != NULL && host != NULL, acmock_node_set(exec, node, acmock_node_spec(NODE_HOST, host), CALLER));
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, CUgraph child) {
    return CHECKED(true, acmock_node_add((void **)node, graph, after, count, acmock_node_spec(NODE_CHILD, &child), CALLER));
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraph child) {
    return CHECKED(exec != NULL, acmock_node_set(exec, node, acmock_node_spec(NODE_CHILD, &child), CALLER));
}

CUresult cuGraphAddEventRecordNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, CUevent event) {
    return CHECKED(true, acmock_node_add((void **)node, graph, after, count, acmock_node_spec(NODE_RECORD_EVENT, &event), CALLER));
}

CUresult cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) {
    return CHECKED(true, acmock_node_set(NULL, node, acmock_node_spec(NODE_RECORD_EVENT, &event), CALLER));
}

CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec exec, CUgraphNode node, CUevent event) {
    return CHECKED(exec != NULL, acmock_node_set(exec, node, acmock_node_spec(NODE_RECORD_EVENT, &event), CALLER));
}

CUresult cuGraphAddEventWaitNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, CUevent event) {
    return CHECKED(true, acmock_node_add((void **)node, graph, after, count, acmock_node_spec(NODE_WAIT_EVENT, &event), CALLER));
}

CUresult cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) {
    return CHECKED(true, acmock_node_set(NULL, node, acmock_node_spec(NODE_WAIT_EVENT, &event), CALLER));
}

CUresult cuGraphExecEventWaitNodeSetEvent(CUgraphExec exec, CUgraphNode node, CUevent event) {
    return CHECKED(exec != NULL, acmock_node_set(exec, node, acmock_node_spec(NODE_WAIT_EVENT, &event), CALLER));
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, const CUDA_KERNEL_NODE_PARAMS *kernel) {
    return CHECKED(kernel != NULL, acmock_node_add((void **)node, graph, after, count, kernel_spec(kernel), CALLER));
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel) {
    return CHECKED(kernel != NULL, acmock_node_set(NULL, node, kernel_spec(kernel), CALLER));
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel) {
    return CHECKED(exec != NULL && kernel != NULL, acmock_node_set(exec, node, kernel_spec(kernel), CALLER));
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, const CUDA_MEMCPY3D *copy,
                              CUcontext context UNUSED) {
    return CHECKED(copy != NULL, acmock_node_add((void **)node, graph, after, count, box_spec(copy), CALLER));
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D *copy) {
    return CHECKED(copy != NULL, acmock_node_set(NULL, node, box_spec(copy), CALLER));
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D *copy, CUcontext context UNUSED) {
    return CHECKED(exec != NULL && copy != NULL, acmock_node_set(exec, node, box_spec(copy), CALLER));
}

CUresult cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, const CUDA_MEMSET_NODE_PARAMS *fill,
                              CUcontext context UNUSED) {
    return CHECKED(fill != NULL, acmock_node_add((void **)node, graph, after, count, acmock_node_spec(NODE_FILL, fill), CALLER));
}

CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *fill) {
    return CHECKED(fill != NULL, acmock_node_set(NULL, node, acmock_node_spec(NODE_FILL, fill), CALLER));
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *fill, CUcontext context UNUSED) {
    return CHECKED(exec != NULL && fill != NULL, acmock_node_set(exec, node, acmock_node_spec(NODE_FILL, fill), CALLER));
}

CUresult cuGraphAddNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *data UNUSED, size_t count,
                           CUgraphNodeParams *any) {
    return CHECKED(any != NULL, acmock_node_add((void **)node, graph, after, count, any_spec(any), CALLER));
}

CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, CUgraphNodeParams *any) {
    return CHECKED(any != NULL, acmock_node_add((void **)node, graph, after, count, any_spec(any), CALLER));
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams *any) {
    return CHECKED(any != NULL, acmock_node_set(NULL, node, any_spec(any), CALLER));
}

CUresult cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *any) {
    return CHECKED(exec != NULL && any != NULL, acmock_node_set(exec, node, any_spec(any), CALLER));
}
