/* The nodes that a program adds to a graph, or changes, by itself. Handles are as in graphs.h. */
#ifndef ALLCHECK_NODES_H
#define ALLCHECK_NODES_H

#include "launches.h"

/* One side of a copy: where it starts, and the distances between its rows and between its slices. */
struct box_side {
    char *start;
    size_t pitch, slice_pitch;
};

struct copied_box {
    struct box_side to, from;
    size_t width, height, depth;
    /* The mock has no CUDA arrays. */
    bool uses_array;
};

/* These two are laid out as CUDA's are. */
struct fill_parameters {
    void *to;
    size_t pitch;
    unsigned value, element_size;
    size_t width, height;
};
struct host_parameters {
    void (*function)(void *);
    void *argument;
};

/* What a node is to do. The kind says which member holds. */
struct node_spec {
    enum node_kind kind;
    union {
        struct launch kernel;
        struct copied_box copy;
        struct fill_parameters fill;
        struct host_parameters host;
        void *child, *event;
    };
};

/* Makes the spec of a node other than a kernel or a copy from CUDA's parameters for that kind, which both its APIs lay out alike. */
struct node_spec acmock_node_spec(int kind, const void *parameters);

enum status acmock_node_add(void **node, void *graph, const void *after, size_t count, struct node_spec spec, site where);
/* In these, exec is NULL for the node itself, or else an executable graph whose copy of the node is meant. */
enum status acmock_node_set(void *exec, void *node, struct node_spec spec, site where);
enum status acmock_node_enable(void *exec, void *node, bool is_enabled, site where);
enum status acmock_node_is_enabled(void *exec, void *node, unsigned *is_enabled, site where);
enum status acmock_node_destroy(void *node, site where);

enum status acmock_node_kind(void *node, int *kind, site where);
enum status acmock_node_graph(void *node, void **graph, site where);
/* Gives a child graph, an event, or host_parameters, if the node is of that kind. */
enum status acmock_node_parameters(void *node, enum node_kind kind, void *parameters, site where);

#endif
