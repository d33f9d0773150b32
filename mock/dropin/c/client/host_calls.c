#include "host_calls.h"

#include "host_thread.h"
#include "hub.h"
#include "memory.h"
#include "streams.h"

static enum status enqueue(struct enqueue_host_call_request request, void *stream, site where) {
    request.stream = stream_handle(stream);
    return waking_host(acmock_ask(enqueue_host_call_request(&request), where)).status;
}

enum status acmock_host_function(void *stream, void (*function)(void *), void *argument, site where) {
    struct host_call call = {.kind = HOST_FUNCTION, .function = (intptr_t)function, .argument = (intptr_t)argument};
    return handle_status(enqueue((struct enqueue_host_call_request){.call = call}, stream, where));
}

enum status acmock_host_callback(void *stream, void *named_stream, void *callback, void *argument, site where) {
    struct host_call call = {.kind = HOST_CALLBACK, .function = (intptr_t)callback, .argument = (intptr_t)argument, .stream = (intptr_t)named_stream};
    return handle_status(enqueue((struct enqueue_host_call_request){.call = call}, stream, where));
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
