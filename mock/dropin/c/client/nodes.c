#include "nodes.h"

#include "copies.h"
#include "events.h"
#include "gpus.h"
#include "host_calls.h"
#include "host_thread.h"
#include "report.h"
#include "streams.h"

struct node_spec acmock_node_spec(int kind, const void *parameters) {
    struct node_spec spec = {.kind = (enum node_kind)kind};
    switch (kind) {
    case NODE_FILL: memcpy(&spec.fill, parameters, sizeof spec.fill); break;
    case NODE_HOST: memcpy(&spec.host, parameters, sizeof spec.host); break;
    case NODE_CHILD: memcpy(&spec.child, parameters, sizeof spec.child); break;
    case NODE_WAIT_EVENT:
    case NODE_RECORD_EVENT: memcpy(&spec.event, parameters, sizeof spec.event); break;
    }
    return spec;
}

static enum status draft_copy(struct copied_box box, void *draft, site where) {
    if (box.uses_array) {
        acmock_unsupported(where, "a copy with a CUDA array", NULL);
        return STATUS_UNSUPPORTED;
    }
    enum status status = STATUS_OK;
    for (size_t slice = 0; slice < box.depth && status == STATUS_OK; slice++) {
        struct copied_rows rows = {
            .to = (void *)((uintptr_t)box.to.start + slice * box.to.slice_pitch),
            .to_pitch = box.to.pitch,
            .from = (void *)((uintptr_t)box.from.start + slice * box.from.slice_pitch),
            .from_pitch = box.from.pitch,
            .width = box.width,
            .height = box.height,
        };
        status = acmock_copy_rows(rows, draft, ASYNCHRONOUS, where);
    }
    return status;
}

static enum status draft_fill(struct fill_parameters fill, void *draft, site where) {
    if (fill.element_size != 1 && fill.element_size != 2 && fill.element_size != 4) {
        acmock_refuse(where, "a fill's elements have %u bytes, and must have 1, 2 or 4", fill.element_size);
        return STATUS_INVALID;
    }
    struct filled_rows rows = {
        .to = fill.to, .pitch = fill.pitch, .pattern = fill.value, .pattern_size = fill.element_size, .count = fill.width, .height = fill.height,
    };
    return acmock_fill_rows(rows, draft, ASYNCHRONOUS, where);
}

/* Makes the node's calls on a stream that captures them. */
static enum status draft_calls(struct node_spec spec, void *draft, site where) {
    switch (spec.kind) {
    case NODE_KERNEL: spec.kernel.stream = draft; return acmock_kernel_launch(spec.kernel, "a kernel node", where);
    case NODE_COPY: return draft_copy(spec.copy, draft, where);
    case NODE_FILL: return draft_fill(spec.fill, draft, where);
    case NODE_HOST: return acmock_host_function(draft, spec.host.function, spec.host.argument, where);
    case NODE_WAIT_EVENT: return acmock_stream_wait_event(draft, spec.event, EVENT_EXTERNAL, where);
    case NODE_RECORD_EVENT: return acmock_event_record(spec.event, draft, EVENT_EXTERNAL, where);
    case NODE_CHILD:
    case NODE_EMPTY: return STATUS_OK;
    default: acmock_unsupported(where, "adding a node for memory, a semaphore or a condition", NULL); return STATUS_UNSUPPORTED;
    }
}

static enum status draft_work(struct node_spec spec, struct node_work *work, site where) {
    note_capture();
    struct reply reply = ASK(new_draft, where, .gpu = acmock_current_or_first());
    if (reply.status != STATUS_OK) return reply.status;
    *work = (struct node_work){.kind = spec.kind, .draft = reply.result.handle, .child = spec.kind == NODE_CHILD ? (intptr_t)spec.child : 0};
    enum status status = draft_calls(spec, stream_of_handle(work->draft), where);
    if (status != STATUS_OK) ASK(destroy_stream, where, .stream = work->draft);
    return status;
}

enum status acmock_node_add(void **node, void *graph, const void *after, size_t count, struct node_spec spec, site where) {
    if (node == NULL || (after == NULL && count > 0)) return STATUS_INVALID;
    struct node_work work;
    enum status status = draft_work(spec, &work, where);
    if (status != STATUS_OK) return status;
    struct reply reply = ASK(add_node, where, .graph = (intptr_t)graph, .after = after, .after_length = count, .work = work);
    if (reply.status == STATUS_OK) *node = (void *)(uintptr_t)reply.result.handle;
    return reply.status;
}

enum status acmock_node_set(void *exec, void *node, struct node_spec spec, site where) {
    struct node_work work;
    enum status status = draft_work(spec, &work, where);
    if (status != STATUS_OK) return status;
    return waking_host(ASK(set_node, where, .exec = (intptr_t)exec, .node = (intptr_t)node, .work = work)).status;
}

enum status acmock_node_enable(void *exec, void *node, bool is_enabled, site where) {
    return ASK(enable_node, where, .exec = (intptr_t)exec, .node = (intptr_t)node, .enabled = is_enabled).status;
}

enum status acmock_node_destroy(void *node, site where) { return waking_host(ASK(destroy_node, where, .node = (intptr_t)node)).status; }

static struct reply describe(void *exec, void *node, site where) { return ASK(describe_node, where, .exec = (intptr_t)exec, .node = (intptr_t)node); }

enum status acmock_node_is_enabled(void *exec, void *node, unsigned *is_enabled, site where) {
    struct reply reply = describe(exec, node, where);
    *is_enabled = (unsigned)reply.result.node.enabled;
    return reply.status;
}

enum status acmock_node_kind(void *node, int *kind, site where) {
    struct reply reply = describe(NULL, node, where);
    *kind = (int)reply.result.node.kind;
    return reply.status;
}

enum status acmock_node_graph(void *node, void **graph, site where) {
    struct reply reply = describe(NULL, node, where);
    *graph = (void *)(uintptr_t)reply.result.node.graph;
    return reply.status;
}

enum status acmock_node_parameters(void *node, enum node_kind kind, void *parameters, site where) {
    struct reply reply = describe(NULL, node, where);
    if (reply.status != STATUS_OK) return reply.status;
    if (reply.result.node.kind != kind) return STATUS_INVALID;
    struct host_call call = reply.result.host_call;
    struct host_parameters host = {.function = (void (*)(void *))(uintptr_t)call.function, .argument = (void *)(uintptr_t)call.argument};
    if (kind == NODE_HOST) memcpy(parameters, &host, sizeof host);
    else *(void **)parameters = (void *)(uintptr_t)(kind == NODE_CHILD ? reply.result.node.child : reply.result.node.event);
    return STATUS_OK;
}
