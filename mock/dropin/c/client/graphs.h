/* Graphs, in the terms that CUDA's runtime and its driver have in common. A graph, an executable graph, a node or a user object
 * is the hub's handle, cast to a pointer. A stream is as in streams.h. Every edge is a full dependency, whatever its data. */
#ifndef ALLCHECK_GRAPHS_H
#define ALLCHECK_GRAPHS_H

#include <stdbool.h>

#include "../protocol.h"
#include "site.h"

#define EDGE_DATA_BYTES 8

_Static_assert(sizeof(void *) == sizeof(struct node_ref), "a program's list of nodes is sent as it is");

/* Each sets its first argument only on success. */
enum status acmock_graph_create(void **graph, site where);
enum status acmock_graph_clone(void **clone, void *graph, site where);
enum status acmock_graph_find_in_clone(void **copy, void *node, void *clone, site where);
enum status acmock_graph_instantiate(void **exec, void *graph, unsigned long long flags, site where);

enum status acmock_graph_destroy(void *graph, site where);
enum status acmock_exec_destroy(void *exec, site where);

/* These are laid out as CUDA's are. */
struct instantiation {
    unsigned long long flags;
    void *upload_stream, *failed_node;
    int outcome;
};
struct update_result {
    int outcome;
    void *node, *from;
};

/* With own_stream, the upload's null stream is the thread's own. */
enum status acmock_graph_instantiate_with(void **exec, void *graph, struct instantiation *instantiation, bool own_stream, site where);
enum status acmock_exec_update(void *exec, void *graph, struct update_result *result, site where);
enum status acmock_exec_flags(void *exec, void *flags, site where);
enum status acmock_exec_upload(void *exec, void *stream, site where);
enum status acmock_exec_launch(void *exec, void *stream, site where);

/* With no room for nodes, each only gives the count. Otherwise it fills *count entries, those past the end with NULL, and lowers *count
 * to the number that there are. The edges' data may be NULL. */
enum status acmock_graph_list(void *of, enum node_list list, void *nodes, void *edge_data, size_t *count, site where);
enum status acmock_graph_edges(void *graph, void *from, void *to, void *edge_data, size_t *count, site where);
/* Adds or removes an edge for each pair of the two lists. */
enum status acmock_graph_change_edges(void *graph, const void *from, const void *to, size_t count, bool remove, site where);

enum status acmock_user_object_create(void **object, void *argument, void (*destructor)(void *), unsigned references, unsigned flags, site where);
/* The references are the graph's, or with NULL the program's. The flag 1 has the graph take them over from the program. */
enum status acmock_user_object_retain(void *graph, void *object, unsigned count, unsigned flags, site where);
enum status acmock_user_object_release(void *graph, void *object, unsigned count, site where);

#endif
