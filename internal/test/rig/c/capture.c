/* The fake CUDA runtime's graphs. NCCL sees the captures of the program's streams, and its user objects live as long as the program's graphs.
 * Its nodes are not added to those graphs, and its own streams never count as capturing. */
#include <cuda_runtime_api.h>

#include "rig.h"

static cudaError_t error_of(enum status status) { return status == STATUS_OK ? cudaSuccess : cudaErrorInvalidValue; }

/* Captures */

/* The first tests spare a request to the hub. */
static bool is_in_capture(cudaStream_t stream) {
    if (stream == NULL || stream == cudaStreamLegacy || is_own_handle(stream)) return false;
    return program.is_capturing(stream);
}

/* Any output but the status may be NULL. A stream has no nodes to come after. */
static cudaError_t fake_cudaStreamGetCaptureInfo_v3(cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
                                                    cudaGraph_t *graph, const cudaGraphNode_t **nodes, const cudaGraphEdgeData **edges,
                                                    size_t *count) {
    if (nodes != NULL) *nodes = NULL;
    if (edges != NULL) *edges = NULL;
    if (count != NULL) *count = 0;
    *status = cudaStreamCaptureStatusNone;
    if (!is_in_capture(stream)) return cudaSuccess;
    struct capture_outputs outputs = {.state = (int *)status, .id = id, .graph = (void **)graph};
    return error_of(program.describe_capture(stream, outputs, NULL));
}

static cudaError_t fake_cudaStreamGetCaptureInfo_v2(cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
                                                    cudaGraph_t *graph, const cudaGraphNode_t **nodes, size_t *count) {
    return fake_cudaStreamGetCaptureInfo_v3(stream, status, id, graph, nodes, NULL, count);
}

static cudaError_t fake_cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    return fake_cudaStreamGetCaptureInfo_v2(stream, status, NULL, NULL, NULL, NULL);
}

static cudaError_t fake_cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode) {
    static __thread enum cudaStreamCaptureMode current = cudaStreamCaptureModeGlobal;
    enum cudaStreamCaptureMode previous = current;
    current = *mode;
    *mode = previous;
    return cudaSuccess;
}

/* Nodes */

static cudaError_t fake_cudaGraphAddEventRecordNode(cudaGraphNode_t *node, cudaGraph_t graph UNUSED, const cudaGraphNode_t *after UNUSED,
                                                    size_t count UNUSED, cudaEvent_t event UNUSED) {
    *node = new_handle();
    return cudaSuccess;
}

/* User objects */

static cudaError_t fake_cudaUserObjectCreate(cudaUserObject_t *object, void *argument, cudaHostFn_t destructor, unsigned references,
                                             unsigned flags) {
    return error_of(program.create_user_object((void **)object, argument, destructor, references, flags, NULL));
}

static cudaError_t fake_cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count, unsigned flags) {
    return error_of(program.retain_user_object(graph, object, count, flags, NULL));
}

const struct fake capture_fakes[] = {
    FAKE(cudaStreamIsCapturing),
    FAKE(cudaStreamGetCaptureInfo_v2),
    FAKE(cudaStreamGetCaptureInfo_v3),
    FAKE(cudaThreadExchangeStreamCaptureMode),
    NO_OP(cudaStreamUpdateCaptureDependencies),
    NO_OP(cudaStreamUpdateCaptureDependencies_v2),

    FAKE(cudaGraphAddEventRecordNode),
    {"cudaGraphAddEventWaitNode", fake_cudaGraphAddEventRecordNode},
    NO_OP(cudaGraphAddDependencies),
    NO_OP(cudaGraphAddDependencies_v2),

    FAKE(cudaUserObjectCreate),
    FAKE(cudaGraphRetainUserObject),
    {0},
};
