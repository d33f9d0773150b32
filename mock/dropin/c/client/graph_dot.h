/* Writes a graph in Graphviz's language. A graph is as in graphs.h. */
#ifndef ALLCHECK_GRAPH_DOT_H
#define ALLCHECK_GRAPH_DOT_H

#include "../protocol.h"
#include "site.h"

/* The file has each node's kind, and the edges. The status is STATUS_NO_FILE if it cannot be written. */
enum status acmock_graph_write_dot(void *graph, const char *path, site where);

#endif
