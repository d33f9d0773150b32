#include "host_calls.h"

#include "host_thread.h"
#include "hub.h"
#include "memory.h"
#include "report.h"
#include "streams.h"

static enum status enqueue(struct enqueue_host_call_request request, void *stream, site where) {
    request.stream = stream_handle(stream);
    return waking_host(acmock_ask(enqueue_host_call_request(&request), where)).status;
}

static enum status enqueue_function(struct host_call call, void *stream, site where) {
    if (call.function == 0) {
        acmock_refuse(where, "a host function is NULL");
        return STATUS_INVALID;
    }
    return handle_status(enqueue((struct enqueue_host_call_request){.call = call}, stream, where));
}

enum status acmock_host_function(void *stream, void (*function)(void *), void *argument, site where) {
    struct host_call call = {.kind = HOST_FUNCTION, .function = (intptr_t)function, .argument = (intptr_t)argument};
    return enqueue_function(call, stream, where);
}

enum status acmock_host_callback(void *stream, void *named_stream, void *callback, void *argument, site where) {
    struct host_call call = {.kind = HOST_CALLBACK, .function = (intptr_t)callback, .argument = (intptr_t)argument, .stream = (intptr_t)named_stream};
    return enqueue_function(call, stream, where);
}

enum status acmock_host_copy(void *to, const void *from, size_t size, void *stream, site where) {
    struct enqueue_host_call_request request = {
        .call = {.kind = HOST_COPY, .argument = (intptr_t)from, .target = (intptr_t)to, .size = (int64_t)size},
        .writes = acmock_location(to) != LOCATION_PAGEABLE,
    };
    request.memory = acmock_locate(request.writes ? to : from);
    request.memory.size = (int64_t)size;
    return enqueue(request, stream, where);
}
