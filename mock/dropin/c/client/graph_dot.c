#include "graph_dot.h"

#include <inttypes.h>
#include <stdio.h>

#include "hub.h"

static const char *const kind_names[] = {
    [NODE_KERNEL] = "KERNEL", [NODE_COPY] = "MEMCPY", [NODE_FILL] = "MEMSET", [NODE_HOST] = "HOST", [NODE_CHILD] = "GRAPH", [NODE_EMPTY] = "EMPTY",
    [NODE_WAIT_EVENT] = "EVENT_WAIT", [NODE_RECORD_EVENT] = "EVENT_RECORD", [NODE_ALLOC] = "MEM_ALLOC", [NODE_FREE] = "MEM_FREE",
};

/* Returns 0 past the end of the list. */
static int64_t node_at(int64_t of, enum node_list list, int64_t index, site where) {
    return ASK(list_nodes, where, .of = of, .list = list, .index = index).result.handle;
}

static void write_node(FILE *file, int64_t node, site where) {
    fprintf(file, "  node%" PRId64 " [label=\"%s\"];\n", node, kind_names[ASK(describe_node, where, .node = node).result.node.kind]);
    for (int64_t i = 0;; i++) {
        int64_t earlier = node_at(node, LIST_BEFORE, i, where);
        if (earlier == 0) return;
        fprintf(file, "  node%" PRId64 " -> node%" PRId64 ";\n", earlier, node);
    }
}

enum status acmock_graph_write_dot(void *graph, const char *path, site where) {
    struct reply all = ASK(list_nodes, where, .of = (intptr_t)graph, .list = LIST_ALL);
    if (all.status != STATUS_OK) return all.status;
    FILE *file = fopen(path, "we");
    if (file == NULL) return STATUS_NO_FILE;
    fputs("digraph dot {\n", file);
    for (int64_t i = 0; i < all.result.number; i++) write_node(file, node_at((intptr_t)graph, LIST_ALL, i, where), where);
    fputs("}\n", file);
    return fclose(file) == 0 ? STATUS_OK : STATUS_NO_FILE;
}
