#include "capture.h"

#include <pthread.h>
#include <stdlib.h>

#include "graphs.h"
#include "host_thread.h"
#include "streams.h"

#define REPLACE_FRONTIER 1u

/* The lists that acmock_capture_describe has given last for a stream: the nodes, and after them their edges' data. */
struct frontier {
    struct frontier *older;
    int64_t stream, capture;
    void *nodes[];
};

/* The mutex guards the list. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct frontier *newest;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, unlock); }

/* Frees the frontier of the stream, and those of the capture. Either may be 0. */
static void free_frontiers(int64_t stream, int64_t capture) {
    lock();
    for (struct frontier **link = &newest; *link != NULL;) {
        struct frontier *frontier = *link;
        if (frontier->stream == stream || frontier->capture == capture) {
            *link = frontier->older;
            free(frontier);
        } else {
            link = &frontier->older;
        }
    }
    unlock();
}

/* Returns zeroed room for the stream's lists, in place of any earlier, or NULL if there is no memory. */
static void **new_frontier(int64_t stream, int64_t capture, size_t count) {
    free_frontiers(stream, 0);
    struct frontier *frontier = calloc(1, sizeof *frontier + (count + 1) * (sizeof(void *) + EDGE_DATA_BYTES));
    if (frontier == NULL) return NULL;
    lock();
    *frontier = (struct frontier){.older = newest, .stream = stream, .capture = capture};
    newest = frontier;
    unlock();
    return frontier->nodes;
}

enum status acmock_capture_begin(void *stream, unsigned mode, void *graph, const void *after, size_t count, site where) {
    if (mode > CAPTURE_RELAXED || (after == NULL && count > 0)) return STATUS_INVALID;
    note_capture();
    return ASK(begin_capture, where, .stream = stream_handle(stream), .mode = mode, .graph = (intptr_t)graph, .after = after, .after_length = count)
        .status;
}

enum status acmock_capture_end(void *stream, void **graph, site where) {
    struct reply reply = waking_host(ASK(end_capture, where, .stream = stream_handle(stream), .drops_graph = graph == NULL));
    if (reply.result.capture.id != 0) note_capture_end();
    free_frontiers(0, reply.result.capture.id);
    if (graph != NULL) *graph = (void *)(uintptr_t)reply.result.handle;
    return reply.status;
}

static enum status describe_frontier(int64_t stream, int64_t capture, struct capture_outputs outputs, site where) {
    size_t count = 0;
    enum status status = acmock_graph_list((void *)(uintptr_t)stream, LIST_FRONTIER, NULL, NULL, &count, where);
    if (outputs.count != NULL) *outputs.count = count;
    if (status != STATUS_OK || outputs.frontier == NULL) return status;
    void **nodes = new_frontier(stream, capture, count);
    if (nodes == NULL) return STATUS_NO_MEMORY;
    *outputs.frontier = nodes;
    if (outputs.edge_data != NULL) *outputs.edge_data = nodes + count;
    return acmock_graph_list((void *)(uintptr_t)stream, LIST_FRONTIER, nodes, NULL, &count, where);
}

enum status acmock_capture_describe(void *stream, struct capture_outputs outputs, site where) {
    if (outputs.state == NULL || (outputs.edge_data != NULL && outputs.frontier == NULL)) return STATUS_INVALID;
    int64_t handle = stream_handle(stream);
    struct reply reply = ASK(describe_capture, where, .stream = handle);
    struct capture_info info = reply.result.capture;
    *outputs.state = (int)info.state;
    if (info.state != CAPTURE_ACTIVE) return handle_status(reply.status);
    if (outputs.id != NULL) memcpy(outputs.id, &info.id, sizeof info.id);
    if (outputs.graph != NULL) *outputs.graph = (void *)(uintptr_t)info.graph;
    if (outputs.frontier == NULL && outputs.count == NULL) return STATUS_OK;
    return describe_frontier(handle, info.id, outputs, where);
}

enum status acmock_capture_change_frontier(void *stream, const void *nodes, size_t count, unsigned flags, site where) {
    if (flags > REPLACE_FRONTIER || (nodes == NULL && count > 0)) return STATUS_INVALID;
    return ASK(change_frontier, where, .stream = stream_handle(stream), .nodes = nodes, .nodes_length = count, .replace = flags).status;
}

enum status acmock_capture_exchange_mode(int *mode) {
    if (mode == NULL || (unsigned)*mode > CAPTURE_RELAXED) return STATUS_INVALID;
    struct reply reply = ASK(exchange_capture_mode, NULL, .mode = *mode);
    *mode = (int)reply.result.number;
    return reply.status;
}
