/* Adding nodes to a graph, and changing what they do. */
#include "../client/nodes.h"
#include "checked.h"

SAME_SIZE(struct fill_parameters, struct cudaMemsetParams);
SAME_SIZE(struct host_parameters, struct cudaHostNodeParams);

static struct node_spec kernel_spec(const struct cudaKernelNodeParams *kernel) {
    struct launch launch = {
        .kernel = kernel->func,
        .grid = {kernel->gridDim.x, kernel->gridDim.y, kernel->gridDim.z},
        .block = {kernel->blockDim.x, kernel->blockDim.y, kernel->blockDim.z},
        .shared_bytes = kernel->sharedMemBytes,
    };
    return (struct node_spec){.kind = NODE_KERNEL, .kernel = launch};
}

static struct box_side side_of(struct cudaPitchedPtr memory, struct cudaPos start) {
    size_t slice_pitch = memory.pitch * memory.ysize;
    uintptr_t address = (uintptr_t)memory.ptr + start.z * slice_pitch + start.y * memory.pitch + start.x;
    return (struct box_side){.start = (char *)address, .pitch = memory.pitch, .slice_pitch = slice_pitch};
}

static struct node_spec box_spec(const struct cudaMemcpy3DParms *copy) {
    struct copied_box box = {
        .to = side_of(copy->dstPtr, copy->dstPos),
        .from = side_of(copy->srcPtr, copy->srcPos),
        .width = copy->extent.width,
        .height = copy->extent.height,
        .depth = copy->extent.depth,
        .uses_array = copy->dstArray != NULL || copy->srcArray != NULL,
    };
    return (struct node_spec){.kind = NODE_COPY, .copy = box};
}

static struct node_spec row_spec(void *to, const void *from, size_t size) {
    return (struct node_spec){.kind = NODE_COPY, .copy = {.to.start = to, .from.start = (char *)from, .width = size, .height = 1, .depth = 1}};
}

/* The parameters of each kind begin as those of its own function do. */
static struct node_spec any_spec(const struct cudaGraphNodeParams *any) {
    if (any->type == cudaGraphNodeTypeKernel) return kernel_spec((const void *)&any->kernel);
    if (any->type == cudaGraphNodeTypeMemcpy) return box_spec(&any->memcpy.copyParams);
    return acmock_node_spec((int)any->type, any->reserved1);
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count) {
    return CHECKED(true, acmock_node_add((void **)node, graph, after, count, acmock_node_spec(NODE_EMPTY, NULL), CALLER));
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
                                 const struct cudaHostNodeParams *host) {
    return CHECKED(host != NULL, acmock_node_add((void **)node, graph, after, count, acmock_node_spec(NODE_HOST, host), CALLER));
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const struct cudaHostNodeParams *host) {
    return CHECKED(host != NULL, acmock_node_set(NULL, node, acmock_node_spec(NODE_HOST, host), CALLER));
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node, const struct cudaHostNodeParams *host) {
    return CHECKED(exec != NULL && host != NULL, acmock_node_set(exec, node, acmock_node_spec(NODE_HOST, host), CALLER));
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count, cudaGraph_t child) {
    return CHECKED(true, acmock_node_add((void **)node, graph, after, count, acmock_node_spec(NODE_CHILD, &child), CALLER));
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node, cudaGraph_t child) {
    return CHECKED(exec != NULL, acmock_node_set(exec, node, acmock_node_spec(NODE_CHILD, &child), CALLER));
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count, cudaEvent_t event) {
    return CHECKED(true, acmock_node_add((void **)node, graph, after, count, acmock_node_spec(NODE_RECORD_EVENT, &event), CALLER));
}

cudaError_t cudaGraphEventRecordNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
    return CHECKED(true, acmock_node_set(NULL, node, acmock_node_spec(NODE_RECORD_EVENT, &event), CALLER));
}

cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t exec, cudaGraphNode_t node, cudaEvent_t event) {
    return CHECKED(exec != NULL, acmock_node_set(exec, node, acmock_node_spec(NODE_RECORD_EVENT, &event), CALLER));
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count, cudaEvent_t event) {
    return CHECKED(true, acmock_node_add((void **)node, graph, after, count, acmock_node_spec(NODE_WAIT_EVENT, &event), CALLER));
}

cudaError_t cudaGraphEventWaitNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
    return CHECKED(true, acmock_node_set(NULL, node, acmock_node_spec(NODE_WAIT_EVENT, &event), CALLER));
}

cudaError_t cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t exec, cudaGraphNode_t node, cudaEvent_t event) {
    return CHECKED(exec != NULL, acmock_node_set(exec, node, acmock_node_spec(NODE_WAIT_EVENT, &event), CALLER));
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
                                   const struct cudaKernelNodeParams *kernel) {
    return CHECKED(kernel != NULL, acmock_node_add((void **)node, graph, after, count, kernel_spec(kernel), CALLER));
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const struct cudaKernelNodeParams *kernel) {
    return CHECKED(kernel != NULL, acmock_node_set(NULL, node, kernel_spec(kernel), CALLER));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node, const struct cudaKernelNodeParams *kernel) {
    return CHECKED(exec != NULL && kernel != NULL, acmock_node_set(exec, node, kernel_spec(kernel), CALLER));
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
                                   const struct cudaMemcpy3DParms *copy) {
    return CHECKED(copy != NULL, acmock_node_add((void **)node, graph, after, count, box_spec(copy), CALLER));
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const struct cudaMemcpy3DParms *copy) {
    return CHECKED(copy != NULL, acmock_node_set(NULL, node, box_spec(copy), CALLER));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node, const struct cudaMemcpy3DParms *copy) {
    return CHECKED(exec != NULL && copy != NULL, acmock_node_set(exec, node, box_spec(copy), CALLER));
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count, void *to,
                                     const void *from, size_t size, enum cudaMemcpyKind kind) {
    return CHECKED(kind <= cudaMemcpyDefault, acmock_node_add((void **)node, graph, after, count, row_spec(to, from, size), CALLER));
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
    return CHECKED(kind <= cudaMemcpyDefault, acmock_node_set(NULL, node, row_spec(to, from, size), CALLER));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t exec, cudaGraphNode_t node, void *to, const void *from, size_t size,
                                               enum cudaMemcpyKind kind) {
    return CHECKED(exec != NULL && kind <= cudaMemcpyDefault, acmock_node_set(exec, node, row_spec(to, from, size), CALLER));
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
                                   const struct cudaMemsetParams *fill) {
    return CHECKED(fill != NULL, acmock_node_add((void **)node, graph, after, count, acmock_node_spec(NODE_FILL, fill), CALLER));
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const struct cudaMemsetParams *fill) {
    return CHECKED(fill != NULL, acmock_node_set(NULL, node, acmock_node_spec(NODE_FILL, fill), CALLER));
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node, const struct cudaMemsetParams *fill) {
    return CHECKED(exec != NULL && fill != NULL, acmock_node_set(exec, node, acmock_node_spec(NODE_FILL, fill), CALLER));
}

cudaError_t cudaGraphAddNode_v2(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, const cudaGraphEdgeData *data UNUSED,
                                size_t count, struct cudaGraphNodeParams *any) {
    return CHECKED(any != NULL, acmock_node_add((void **)node, graph, after, count, any_spec(any), CALLER));
}

cudaError_t cudaGraphAddNode_v1(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
                                struct cudaGraphNodeParams *any) {
    return CHECKED(any != NULL, acmock_node_add((void **)node, graph, after, count, any_spec(any), CALLER));
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, struct cudaGraphNodeParams *any) {
    return CHECKED(any != NULL, acmock_node_set(NULL, node, any_spec(any), CALLER));
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node, struct cudaGraphNodeParams *any) {
    return CHECKED(exec != NULL && any != NULL, acmock_node_set(exec, node, any_spec(any), CALLER));
}

/* Each name is that of the first version in CUDA 12, and of the latest in CUDA 13. */
#ifdef CUDART_12
ALSO_NAMED(cudaGraphAddNode_v1, cudaGraphAddNode);
#else
ALSO_NAMED(cudaGraphAddNode_v2, cudaGraphAddNode);
#endif
