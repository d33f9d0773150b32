/* What the drop-in libraries share. It lives in one library of its own, so that a process has one copy of the state.
 * Its names are visible to the program, hence the prefix. */
#ifndef ALLCHECK_MOCK_H
#define ALLCHECK_MOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "protocol.h"

#define HIDDEN __attribute__((visibility("hidden")))
#define UNUSED __attribute__((unused))

#define MAX_GPUS 1024
#define UUID_BYTES 16
#define DRIVER_RELEASE 13000

/* sites.c and python.c. A site is text that says where an API function was called. It lasts for ever, and may be NULL. */

typedef const char *site;
site acmock_site(const void *return_address);
site acmock_deep_site(const void *return_address);
#define CALLER acmock_site(__builtin_return_address(0))
/* For a function that C++ reaches through an overload in CUDA's header. */
#define DEEP_CALLER acmock_deep_site(__builtin_return_address(0))
HIDDEN bool acmock_python_site(char *text, size_t size);

/* link.c */

struct range { int64_t buffer, offset, size; };

struct call {
    int64_t kind, comm, stream;
    struct range send, recv;
    int64_t count, dtype, op, root, peer;
    site site;
};

struct request {
    enum op op;
    int64_t args[4];
    site site;
    const struct call *calls;
    size_t call_count;
    /* The source of OP_WRITE or the destination of OP_READ, of args[2] bytes. NULL where the caller only asks for leave. */
    void *data;
};

struct reply {
    enum status status;
    int64_t values[2];
    /* The descriptor that came with it, or -1. */
    int fd;
};

struct reply acmock_send(const struct request *request);
#define ASK(operation, where, ...) acmock_send(&(struct request){.op = (operation), .args = {__VA_ARGS__}, .site = (where)})

/* Tells the hub of misuse that needs no hub to see. */
void acmock_report(site where, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Tells the hub that the program needs what the mock lacks. The advice may be NULL. */
void acmock_unsupported(site where, const char *what, const char *advice);
/* The message of the process's last failure. */
const char *acmock_last_error(void);
void acmock_set_last_error(const char *text);
/* MODE_BLOCK_ALONE while the process has never had a second thread. */
enum mode acmock_blocking(void);
bool acmock_has_hub(void);

/* gpus.c. A "gpu" is the number that NVML gives it; an "ordinal" counts only the visible ones. */

int acmock_gpu_count(void);
int acmock_visible_count(void);
/* Each returns -1 if there is none. */
int acmock_gpu_of(int ordinal);
int acmock_ordinal_of(int gpu);
int acmock_gpu_with_uuid(const char *prefix);
void acmock_uuid(int gpu, char bytes[UUID_BYTES]);
void acmock_uuid_text(int gpu, char *text, size_t size);
void acmock_name(int gpu, char *text, size_t size);
/* This thread's GPU, or -1. */
int acmock_current(void);
void acmock_set_current(int gpu);
/* NCCL and HIP fall back to the first visible GPU. */
int acmock_current_or_first(void);

/* memory.c. A location is a gpu, LOCATION_HOST for pinned memory, or one of these. */

#define LOCATION_MANAGED (-2)
#define LOCATION_PAGEABLE (-3)

enum status acmock_alloc(int location, size_t size, void **pointer, site where);
enum status acmock_free(void *pointer, site where);
/* Releases the memory, streams and events that the process made on the GPU. */
enum status acmock_reset(int gpu, site where);
int acmock_location(const void *pointer);
/* What lies from pointer to the end of its allocation. For any other pointer, the buffer is 0. */
struct range acmock_locate(const void *pointer);
enum status acmock_copy(void *to, const void *from, size_t size, void *stream, site where);
enum status acmock_fill(void *to, int byte, size_t size, void *stream, site where);

/* streams.c. A stream or an event is the hub's handle, cast to a pointer. */

enum status acmock_stream_create(void **stream, bool non_blocking, site where);
/* Gives the hub's handle, making the GPU's default stream, or the thread's, on first use. */
int64_t acmock_stream(void *stream, int gpu);
enum status acmock_stream_sync(void *stream, enum mode mode, site where);
enum status acmock_event_create(void **event, site where);
enum status acmock_event_elapsed(float *milliseconds, void *from, void *to, site where);

/* CUDA and HIP give the same numbers to these errors. */
int acmock_gpu_result(enum status status);
const char *acmock_gpu_error_text(int result);

#endif
