#include "graphs.h"

#include <limits.h>

#include "gpus.h"
#include "host_thread.h"
#include "memory.h"
#include "report.h"
#include "streams.h"

/* The flags of an instantiation, beside AUTO_FREE_ON_LAUNCH. */
#define UPLOAD 2u
#define DEVICE_LAUNCH 4u
#define ALL_FLAGS 15u
#define INSTANTIATION_FAILED 1
/* The flag that a user object must be created with, and that by which a graph takes references over. */
#define NO_DESTRUCTOR_SYNC 1u
#define MOVE_REFERENCES 1u
#define PER_THREAD_STREAM ((void *)2)

static int64_t handle_of(const void *object) { return (intptr_t)object; }
static void *object_of(int64_t handle) { return (void *)(uintptr_t)handle; }

static enum status take(void **object, struct reply reply) {
    if (reply.status == STATUS_OK) *object = object_of(reply.result.handle);
    return reply.status;
}

enum status acmock_graph_create(void **graph, site where) { return take(graph, ASK(new_graph, where, .gpu = acmock_current_or_first())); }

enum status acmock_graph_clone(void **clone, void *graph, site where) { return take(clone, ASK(clone_graph, where, .graph = handle_of(graph))); }

enum status acmock_graph_find_in_clone(void **copy, void *node, void *clone, site where) {
    return take(copy, ASK(find_in_clone, where, .node = handle_of(node), .clone = handle_of(clone)));
}

/* Takes the reply to a request that may have ended a graph, and with it that graph's user objects and memory. */
static struct reply after_graph_end(struct reply reply) {
    reply = waking_host(reply);
    if (reply.status == STATUS_OK) retire_ended_buffers();
    return reply;
}

enum status acmock_graph_destroy(void *graph, site where) { return after_graph_end(ASK(destroy_graph, where, .graph = handle_of(graph))).status; }

enum status acmock_exec_destroy(void *exec, site where) { return after_graph_end(ASK(destroy_exec, where, .exec = handle_of(exec))).status; }

enum status acmock_graph_instantiate(void **exec, void *graph, unsigned long long flags, site where) {
    if (flags > ALL_FLAGS || ((flags & DEVICE_LAUNCH) && (flags & AUTO_FREE_ON_LAUNCH))) {
        acmock_refuse(where, "a graph cannot be instantiated with the flags %llu", flags);
        return STATUS_INVALID;
    }
    return take(exec, ASK(instantiate, where, .graph = handle_of(graph), .flags = (int64_t)(flags & ~UPLOAD)));
}

enum status acmock_graph_instantiate_with(void **exec, void *graph, struct instantiation *instantiation, bool own_stream, site where) {
    enum status status = acmock_graph_instantiate(exec, graph, instantiation->flags, where);
    void *stream = instantiation->upload_stream == NULL && own_stream ? PER_THREAD_STREAM : instantiation->upload_stream;
    if (status == STATUS_OK && (instantiation->flags & UPLOAD)) status = acmock_exec_upload(*exec, stream, where);
    instantiation->failed_node = NULL;
    instantiation->outcome = status == STATUS_OK ? 0 : INSTANTIATION_FAILED;
    return status;
}

enum status acmock_exec_update(void *exec, void *graph, struct update_result *result, site where) {
    struct reply reply = after_graph_end(ASK(update_exec, where, .exec = handle_of(exec), .graph = handle_of(graph)));
    struct update_info info = reply.result.update;
    if (reply.status != STATUS_OK && info.outcome == UPDATE_DONE) info.outcome = UPDATE_INVALID;
    *result = (struct update_result){.outcome = (int)info.outcome, .node = object_of(info.node), .from = object_of(info.from)};
    return reply.status;
}

enum status acmock_exec_flags(void *exec, void *flags, site where) {
    struct reply reply = ASK(exec_flags, where, .exec = handle_of(exec));
    memcpy(flags, &reply.result.number, sizeof reply.result.number);
    return reply.status;
}

enum status acmock_exec_upload(void *exec, void *stream, site where) {
    return ASK(upload_graph, where, .exec = handle_of(exec), .stream = stream_handle(stream)).status;
}

enum status acmock_exec_launch(void *exec, void *stream, site where) {
    return waking_host(ASK(launch_graph, where, .exec = handle_of(exec), .stream = stream_handle(stream), .mode = acmock_blocking())).status;
}

static struct reply node_at(const void *of, enum node_list list, size_t index, site where) {
    return ASK(list_nodes, where, .of = handle_of(of), .list = list, .index = (int64_t)index);
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

enum status acmock_graph_list(void *of, enum node_list list, void *nodes, void *edge_data, size_t *count, site where) {
    if (count == NULL || (nodes == NULL && edge_data != NULL)) return STATUS_INVALID;
    struct reply first = node_at(of, list, 0, where);
    if (first.status != STATUS_OK) return first.status;
    size_t length = (size_t)first.result.number;
    size_t room = nodes != NULL ? *count : 0;
    for (size_t i = 0; i < room; i++) ((void **)nodes)[i] = i < length ? object_of(node_at(of, list, i, where).result.handle) : NULL;
    if (edge_data != NULL) memset(edge_data, 0, room * EDGE_DATA_BYTES);
    *count = nodes != NULL ? least(room, length) : length;
    return STATUS_OK;
}

enum status acmock_graph_edges(void *graph, void *from, void *to, void *edge_data, size_t *count, site where) {
    if (count == NULL || (from == NULL) != (to == NULL) || (from == NULL && edge_data != NULL)) return STATUS_INVALID;
    struct reply first = node_at(graph, LIST_ALL, 0, where);
    if (first.status != STATUS_OK) return first.status;
    size_t room = from != NULL ? *count : 0;
    size_t edges = 0;
    for (size_t i = 0; i < room; i++) ((void **)from)[i] = ((void **)to)[i] = NULL;
    for (size_t i = 0; i < (size_t)first.result.number; i++) {
        void *node = object_of(node_at(graph, LIST_ALL, i, where).result.handle);
        size_t before = (size_t)node_at(node, LIST_BEFORE, 0, where).result.number;
        for (size_t j = 0; j < before && edges + j < room; j++) {
            ((void **)from)[edges + j] = object_of(node_at(node, LIST_BEFORE, j, where).result.handle);
            ((void **)to)[edges + j] = node;
        }
        edges += before;
    }
    if (edge_data != NULL) memset(edge_data, 0, room * EDGE_DATA_BYTES);
    *count = from != NULL ? least(room, edges) : edges;
    return STATUS_OK;
}

enum status acmock_graph_change_edges(void *graph, const void *from, const void *to, size_t count, bool remove, site where) {
    if (count > 0 && (from == NULL || to == NULL)) return STATUS_INVALID;
    enum status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        int64_t first = handle_of(((void *const *)from)[i]);
        int64_t second = handle_of(((void *const *)to)[i]);
        status = ASK(change_edge, where, .graph = handle_of(graph), .from = first, .to = second, .remove = remove).status;
    }
    return status;
}

static bool is_reference_count(unsigned count) { return count > 0 && count <= INT_MAX; }

enum status acmock_user_object_create(void **object, void *argument, void (*destructor)(void *), unsigned references, unsigned flags, site where) {
    if (destructor == NULL || !is_reference_count(references) || flags != NO_DESTRUCTOR_SYNC) return STATUS_INVALID;
    struct host_call call = {.kind = HOST_FUNCTION, .function = (intptr_t)destructor, .argument = (intptr_t)argument};
    return take(object, ASK(new_user_object, where, .destructor = call, .references = references));
}

static enum status change_references(void *graph, void *object, int64_t change, bool move, site where) {
    return waking_host(ASK(change_references, where, .object = handle_of(object), .graph = handle_of(graph), .change = change, .move = move)).status;
}

enum status acmock_user_object_retain(void *graph, void *object, unsigned count, unsigned flags, site where) {
    if (!is_reference_count(count) || flags > MOVE_REFERENCES) return STATUS_INVALID;
    return change_references(graph, object, count, flags == MOVE_REFERENCES, where);
}

enum status acmock_user_object_release(void *graph, void *object, unsigned count, site where) {
    if (!is_reference_count(count)) return STATUS_INVALID;
    return change_references(graph, object, -(int64_t)count, false, where);
}
