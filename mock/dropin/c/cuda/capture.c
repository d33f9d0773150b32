/* The capture of streams into graphs. */
#include "../client/capture.h"
#include "checked.h"

/* The library has these names too, which the header turns into those of later versions. */
#undef cuStreamGetCaptureInfo
#undef cuStreamUpdateCaptureDependencies

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
    return ON_STREAM(stream, true, acmock_capture_begin(stream, mode, NULL, NULL, 0, CALLER));
}

CUresult cuStreamBeginCapture_v2_ptsz(CUstream stream, CUstreamCaptureMode mode) {
    return ON_STREAM(stream, true, acmock_capture_begin(own_if_null(stream), mode, NULL, NULL, 0, CALLER));
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *data UNUSED,
                                     size_t count, CUstreamCaptureMode mode) {
    return ON_STREAM(stream, graph != NULL, acmock_capture_begin(stream, mode, graph, after, count, CALLER));
}

CUresult cuStreamBeginCaptureToGraph_ptsz(CUstream stream, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *data UNUSED,
                                          size_t count, CUstreamCaptureMode mode) {
    return ON_STREAM(stream, graph != NULL, acmock_capture_begin(own_if_null(stream), mode, graph, after, count, CALLER));
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) { return ON_STREAM(stream, true, acmock_capture_end(stream, (void **)graph, CALLER)); }

CUresult cuStreamEndCapture_ptsz(CUstream stream, CUgraph *graph) {
    return ON_STREAM(stream, true, acmock_capture_end(own_if_null(stream), (void **)graph, CALLER));
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) { return CHECKED(true, acmock_capture_exchange_mode((int *)mode)); }

static enum status describe(void *stream, void *state, void *id, void *graph, void *frontier, void *data, size_t *count, site where) {
    struct capture_outputs outputs = {.state = state, .id = id, .graph = graph, .frontier = frontier, .edge_data = data, .count = count};
    return acmock_capture_describe(stream, outputs, where);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *state) {
    return ON_STREAM(stream, true, describe(stream, state, NULL, NULL, NULL, NULL, NULL, CALLER));
}

CUresult cuStreamIsCapturing_ptsz(CUstream stream, CUstreamCaptureStatus *state) {
    return ON_STREAM(stream, true, describe(own_if_null(stream), state, NULL, NULL, NULL, NULL, NULL, CALLER));
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id, CUgraph *graph, const CUgraphNode **frontier,
                                   size_t *count) {
    return ON_STREAM(stream, true, describe(stream, state, id, graph, frontier, NULL, count, CALLER));
}

CUresult cuStreamGetCaptureInfo_v2_ptsz(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id, CUgraph *graph,
                                        const CUgraphNode **frontier, size_t *count) {
    return ON_STREAM(stream, true, describe(own_if_null(stream), state, id, graph, frontier, NULL, count, CALLER));
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id, CUgraph *graph, const CUgraphNode **frontier,
                                   const CUgraphEdgeData **data, size_t *count) {
    return ON_STREAM(stream, true, describe(stream, state, id, graph, frontier, data, count, CALLER));
}

CUresult cuStreamGetCaptureInfo_v3_ptsz(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id, CUgraph *graph,
                                        const CUgraphNode **frontier, const CUgraphEdgeData **data, size_t *count) {
    return ON_STREAM(stream, true, describe(own_if_null(stream), state, id, graph, frontier, data, count, CALLER));
}

CUresult cuStreamUpdateCaptureDependencies_v2(CUstream stream, CUgraphNode *nodes, const CUgraphEdgeData *data UNUSED, size_t count,
                                              unsigned flags) {
    return ON_STREAM(stream, true, acmock_capture_change_frontier(stream, nodes, count, flags, CALLER));
}

CUresult cuStreamUpdateCaptureDependencies_v2_ptsz(CUstream stream, CUgraphNode *nodes, const CUgraphEdgeData *data UNUSED, size_t count,
                                                   unsigned flags) {
    return ON_STREAM(stream, true, acmock_capture_change_frontier(own_if_null(stream), nodes, count, flags, CALLER));
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id) {
    return ON_STREAM(stream, true, describe(stream, state, id, NULL, NULL, NULL, NULL, CALLER));
}

CUresult cuStreamGetCaptureInfo_ptsz(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id) {
    return ON_STREAM(stream, true, describe(own_if_null(stream), state, id, NULL, NULL, NULL, NULL, CALLER));
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *nodes, size_t count, unsigned flags) {
    return ON_STREAM(stream, true, acmock_capture_change_frontier(stream, nodes, count, flags, CALLER));
}

CUresult cuStreamUpdateCaptureDependencies_ptsz(CUstream stream, CUgraphNode *nodes, size_t count, unsigned flags) {
    return ON_STREAM(stream, true, acmock_capture_change_frontier(own_if_null(stream), nodes, count, flags, CALLER));
}
