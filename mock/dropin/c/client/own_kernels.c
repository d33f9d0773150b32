#include "own_kernels.h"

#include <stdlib.h>
#include <string.h>

#include "copies.h"
#include "host_build.h"
#include "hub.h"
#include "regions.h"
#include "report.h"
#include "streams.h"

/* How the title of every release's PTX starts. */
#define TITLE_START "// allcheck's kernels "

enum authorship authorship_of(const void *code) {
    if (code == NULL || strncmp(code, TITLE_START, strlen(TITLE_START)) != 0) return CODE_OF_PROGRAM;
    return strncmp(code, host_build_title, strlen(host_build_title)) == 0 ? CODE_OF_ALLCHECK : CODE_OF_OTHER_RELEASE;
}

enum own_kernel own_kernel_named(const char *name) {
    if (strcmp(name, "allcheck_fill") == 0) return FILL_KERNEL;
    return strcmp(name, "allcheck_check") == 0 ? CHECK_KERNEL : NOT_OWN_KERNEL;
}

/* Device memory that the host can use: the hub's own bytes if they are mapped here, and otherwise a copy of them. */
struct view {
    char *device, *host;
    size_t size;
    bool writes, is_copy;
};

/* The view's device, size and writes are set. Whatever this returns, close_view must follow. */
static enum status open_view(struct view *view, void *stream, site where) {
    struct region region = regions_find(view->device);
    if (region.buffer == 0) {
        acmock_refuse(where, "a kernel is given %p, which is not device memory", (void *)view->device);
        return STATUS_INVALID;
    }
    if (region.mapping == NULL) {
        view->is_copy = true;
        view->host = malloc(view->size);
        return view->host != NULL ? acmock_copy(view->host, view->device, view->size, stream, where) : STATUS_NO_MEMORY;
    }
    struct range range = {.buffer = region.buffer, .offset = view->device - region.start, .size = (int64_t)view->size};
    view->host = region.mapping + range.offset;
    if (view->writes) return ASK(write, where, .target = range, .mapped = true).status;
    return ASK(read, where, .source = range, .mapped = true).status;
}

/* Takes the status so far, and returns the first failure. Unless there is one, it stores a copy that may have been written. */
static enum status close_view(struct view *view, enum status status, void *stream, site where) {
    if (!view->is_copy) return status;
    if (status == STATUS_OK && view->writes) status = acmock_copy(view->device, view->host, view->size, stream, where);
    free(view->host);
    return status;
}

/* Reads the job's size from its start. That takes no request if it is mapped, since the view of the whole is judged next. */
static enum status read_job_size(char *job, size_t *size, void *stream, site where) {
    _Alignas(16) char header[JOB_HEADER_BYTES];
    struct region region = regions_find(job);
    enum status status = STATUS_OK;
    if (region.mapping != NULL && job + sizeof header <= region.start + region.size) memcpy(header, region.mapping + (job - region.start), sizeof header);
    else status = acmock_copy(header, job, sizeof header, stream, where);
    if (status != STATUS_OK) return status;
    *size = host_build_job_size(header);
    return *size > sizeof header ? STATUS_OK : STATUS_INVALID;
}

static enum status run_job(enum own_kernel kernel, unsigned blocks, void *job, char *buffer, void *stream, site where) {
    unsigned long long start, end;
    host_build_extent(job, &start, &end);
    struct view view = {.device = buffer + start, .size = end - start, .writes = kernel == FILL_KERNEL};
    enum status status = open_view(&view, stream, where);
    void *origin = (void *)((uintptr_t)view.host - start);
    if (status == STATUS_OK) (kernel == FILL_KERNEL ? host_build_fill : host_build_check)(job, origin, blocks);
    return close_view(&view, status, stream, where);
}

enum status run_own_kernel(enum own_kernel kernel, unsigned blocks, void *stream, void **arguments, site where) {
    if (arguments == NULL) return STATUS_INVALID;
    struct view job = {.writes = kernel == CHECK_KERNEL};
    char *buffer;
    memcpy(&job.device, arguments[0], sizeof job.device);
    memcpy(&buffer, arguments[1], sizeof buffer);
    enum status status = acmock_stream_sync(stream, where);
    if (status == STATUS_OK) status = read_job_size(job.device, &job.size, stream, where);
    if (status == STATUS_OK) status = open_view(&job, stream, where);
    if (status == STATUS_OK) status = run_job(kernel, blocks, job.host, buffer, stream, where);
    return close_view(&job, status, stream, where);
}
