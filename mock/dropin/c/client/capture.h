/* The capture of streams into graphs. A stream is as in streams.h, and a graph or a node as in graphs.h. */
#ifndef ALLCHECK_CAPTURE_H
#define ALLCHECK_CAPTURE_H

#include "../protocol.h"
#include "site.h"

/* The graph is NULL for a new one. Otherwise the first node comes after those of the list. The mode is an enum capture_mode. */
enum status acmock_capture_begin(void *stream, unsigned mode, void *graph, const void *after, size_t count, site where);
/* On failure, *graph is NULL. The pointer itself may be NULL only if the program has given the graph. */
enum status acmock_capture_end(void *stream, void **graph, site where);

/* Where to put what is known of a stream's capture. Only the state is needed, and only that is set unless the capture is active. */
struct capture_outputs {
    int *state;
    void *id;
    void **graph;
    /* The nodes that the next one would come after, and their edges' data.
     * The lists last until the stream's are next asked for, or its capture ends. */
    const void **frontier;
    const void **edge_data;
    size_t *count;
};

enum status acmock_capture_describe(void *stream, struct capture_outputs outputs, site where);

/* Adds nodes to the frontier or, with the flag 1, replaces it. */
enum status acmock_capture_change_frontier(void *stream, const void *nodes, size_t count, unsigned flags, site where);

/* Sets the thread's mode to *mode, and *mode to what that was. */
enum status acmock_capture_exchange_mode(int *mode);

#endif
