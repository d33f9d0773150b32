/* The capture of streams into graphs. */
#include "../client/capture.h"
#include "checked.h"

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    return CHECKED(true, acmock_capture_begin(stream, mode, NULL, NULL, 0, CALLER));
}

cudaError_t cudaStreamBeginCapture_ptsz(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    return CHECKED(true, acmock_capture_begin(per_thread(stream), mode, NULL, NULL, 0, CALLER));
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph, const cudaGraphNode_t *after,
                                          const cudaGraphEdgeData *data UNUSED, size_t count, enum cudaStreamCaptureMode mode) {
    return CHECKED(graph != NULL, acmock_capture_begin(stream, mode, graph, after, count, CALLER));
}

cudaError_t cudaStreamBeginCaptureToGraph_ptsz(cudaStream_t stream, cudaGraph_t graph, const cudaGraphNode_t *after,
                                               const cudaGraphEdgeData *data UNUSED, size_t count, enum cudaStreamCaptureMode mode) {
    return CHECKED(graph != NULL, acmock_capture_begin(per_thread(stream), mode, graph, after, count, CALLER));
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    return CHECKED(true, acmock_capture_end(stream, (void **)graph, CALLER));
}

cudaError_t cudaStreamEndCapture_ptsz(cudaStream_t stream, cudaGraph_t *graph) {
    return CHECKED(true, acmock_capture_end(per_thread(stream), (void **)graph, CALLER));
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode) {
    return CHECKED(true, acmock_capture_exchange_mode((int *)mode));
}

static enum status describe(void *stream, void *state, void *id, void *graph, void *frontier, void *data, size_t *count, site where) {
    struct capture_outputs outputs = {.state = state, .id = id, .graph = graph, .frontier = frontier, .edge_data = data, .count = count};
    return acmock_capture_describe(stream, outputs, where);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *state) {
    return CHECKED(true, describe(stream, state, NULL, NULL, NULL, NULL, NULL, CALLER));
}

cudaError_t cudaStreamIsCapturing_ptsz(cudaStream_t stream, enum cudaStreamCaptureStatus *state) {
    return CHECKED(true, describe(per_thread(stream), state, NULL, NULL, NULL, NULL, NULL, CALLER));
}

cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t stream, enum cudaStreamCaptureStatus *state, unsigned long long *id, cudaGraph_t *graph,
                                        const cudaGraphNode_t **frontier, size_t *count) {
    return CHECKED(true, describe(stream, state, id, graph, frontier, NULL, count, CALLER));
}

cudaError_t cudaStreamGetCaptureInfo_v2_ptsz(cudaStream_t stream, enum cudaStreamCaptureStatus *state, unsigned long long *id,
                                             cudaGraph_t *graph, const cudaGraphNode_t **frontier, size_t *count) {
    return CHECKED(true, describe(per_thread(stream), state, id, graph, frontier, NULL, count, CALLER));
}

cudaError_t cudaStreamGetCaptureInfo_v3(cudaStream_t stream, enum cudaStreamCaptureStatus *state, unsigned long long *id, cudaGraph_t *graph,
                                        const cudaGraphNode_t **frontier, const cudaGraphEdgeData **data, size_t *count) {
    return CHECKED(true, describe(stream, state, id, graph, frontier, data, count, CALLER));
}

cudaError_t cudaStreamGetCaptureInfo_v3_ptsz(cudaStream_t stream, enum cudaStreamCaptureStatus *state, unsigned long long *id,
                                             cudaGraph_t *graph, const cudaGraphNode_t **frontier, const cudaGraphEdgeData **data,
                                             size_t *count) {
    return CHECKED(true, describe(per_thread(stream), state, id, graph, frontier, data, count, CALLER));
}

cudaError_t cudaStreamUpdateCaptureDependencies_v2(cudaStream_t stream, cudaGraphNode_t *nodes, const cudaGraphEdgeData *data UNUSED,
                                                   size_t count, unsigned flags) {
    return CHECKED(true, acmock_capture_change_frontier(stream, nodes, count, flags, CALLER));
}

cudaError_t cudaStreamUpdateCaptureDependencies_v2_ptsz(cudaStream_t stream, cudaGraphNode_t *nodes, const cudaGraphEdgeData *data UNUSED,
                                                        size_t count, unsigned flags) {
    return CHECKED(true, acmock_capture_change_frontier(per_thread(stream), nodes, count, flags, CALLER));
}

cudaError_t cudaStreamGetCaptureInfo_v1(cudaStream_t stream, enum cudaStreamCaptureStatus *state, unsigned long long *id) {
    return CHECKED(true, describe(stream, state, id, NULL, NULL, NULL, NULL, CALLER));
}

cudaError_t cudaStreamGetCaptureInfo_v1_ptsz(cudaStream_t stream, enum cudaStreamCaptureStatus *state, unsigned long long *id) {
    return CHECKED(true, describe(per_thread(stream), state, id, NULL, NULL, NULL, NULL, CALLER));
}

cudaError_t cudaStreamUpdateCaptureDependencies_v1(cudaStream_t stream, cudaGraphNode_t *nodes, size_t count, unsigned flags) {
    return CHECKED(true, acmock_capture_change_frontier(stream, nodes, count, flags, CALLER));
}

cudaError_t cudaStreamUpdateCaptureDependencies_v1_ptsz(cudaStream_t stream, cudaGraphNode_t *nodes, size_t count, unsigned flags) {
    return CHECKED(true, acmock_capture_change_frontier(per_thread(stream), nodes, count, flags, CALLER));
}

/* Each name is that of the first version in CUDA 12, and of the latest in CUDA 13. */
#ifdef CUDART_12
ALSO_NAMED(cudaStreamGetCaptureInfo_v1, cudaStreamGetCaptureInfo);
ALSO_NAMED(cudaStreamGetCaptureInfo_v1_ptsz, cudaStreamGetCaptureInfo_ptsz);
ALSO_NAMED(cudaStreamUpdateCaptureDependencies_v1, cudaStreamUpdateCaptureDependencies);
ALSO_NAMED(cudaStreamUpdateCaptureDependencies_v1_ptsz, cudaStreamUpdateCaptureDependencies_ptsz);
#else
ALSO_NAMED(cudaStreamGetCaptureInfo_v3, cudaStreamGetCaptureInfo);
ALSO_NAMED(cudaStreamGetCaptureInfo_v3_ptsz, cudaStreamGetCaptureInfo_ptsz);
ALSO_NAMED(cudaStreamUpdateCaptureDependencies_v2, cudaStreamUpdateCaptureDependencies);
ALSO_NAMED(cudaStreamUpdateCaptureDependencies_v2_ptsz, cudaStreamUpdateCaptureDependencies_ptsz);
#endif
