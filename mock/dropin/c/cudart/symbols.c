/* The variables of nvcc's device code. They need kernels to be skipped, and start as zeros, since the mock does not read that code. */
#include <pthread.h>
#include <stdlib.h>

#include "../client/capture.h"
#include "../client/kernels.h"
#include "../client/ownership.h"
#include "checked.h"

/* A variable's memory in one context, which is made when it is first needed. */
struct instance {
    const struct context *context;
    /* The id that the context had then. If it has another now, a reset has freed the memory. */
    uint64_t context_id;
    void *memory;
    struct instance *next;
};

struct variable {
    /* What the program names it by. For a managed one, that is a pointer to its memory. */
    void *symbol;
    size_t size;
    bool is_managed;
    void **code;
    struct instance *instances;
    struct variable *next;
};

/* The mutex guards the variables and their instances. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct variable *variables;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

/* The mutex is held during requests, and so cannot be taken before a fork, whose order of handlers is not ours to choose. */
static void reset_in_child(void) {
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (struct variable *variable = variables; variable != NULL; variable = variable->next) variable->instances = NULL;
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, reset_in_child); }

/* nvcc's code announces what it has at start-up, whether or not it uses any of it. */
void **__cudaRegisterFatBinary(void *code) { return code; }
void __cudaRegisterFatBinaryEnd(void) {}
void __cudaRegisterHostVar(void) {}
void __cudaRegisterUnifiedTable(void) {}

static void free_variable(struct variable *variable) {
    while (variable->instances != NULL) {
        struct instance *instance = variable->instances;
        variable->instances = instance->next;
        free(instance);
    }
    free(variable);
}

/* This comes at a dlclose, and at exit, where nothing may wait for a GPU. So the variables' memory stays until its context ends. */
void __cudaUnregisterFatBinary(void **code) {
    lock();
    struct variable **link = &variables;
    while (*link != NULL) {
        struct variable *variable = *link;
        if (variable->code == code) {
            *link = variable->next;
            free_variable(variable);
        } else {
            link = &variable->next;
        }
    }
    unlock();
}

static void add_variable(struct variable variable) {
    struct variable *added = malloc(sizeof *added);
    if (added == NULL) abort();
    *added = variable;
    lock();
    added->next = variables;
    variables = added;
    unlock();
}

void __cudaRegisterVar(void **code, char *symbol, char *address UNUSED, const char *name UNUSED, int is_extern UNUSED, size_t size) {
    add_variable((struct variable){.symbol = symbol, .size = size, .code = code});
}

void __cudaRegisterManagedVar(void **code, void **pointer, char *address UNUSED, const char *name UNUSED, int is_extern UNUSED, size_t size) {
    add_variable((struct variable){.symbol = pointer, .size = size, .is_managed = true, .code = code});
}

static enum status clear(void *memory, size_t size, site where) {
    void *stream;
    enum status status = acmock_stream_create(&stream, STREAM_NON_BLOCKING, 0, where);
    if (status != STATUS_OK) return status;
    status = acmock_fill(memory, 0, size, stream, where);
    if (status == STATUS_OK) status = acmock_stream_sync(stream, where);
    acmock_stream_destroy(stream, where);
    return status;
}

/* A GPU has a variable from when its code is loaded, so a capture does not forbid making it. */
static enum status make_zeros(int location, size_t size, void **memory, site where) {
    int mode = CAPTURE_RELAXED;
    acmock_capture_exchange_mode(&mode);
    enum status status = acmock_alloc_static(location, size, memory, where);
    if (status == STATUS_OK) status = clear(*memory, size, where);
    acmock_capture_exchange_mode(&mode);
    return status;
}

/* This comes before the host's first use of a managed variable, which would crash if that had no memory. */
char __cudaInitModule(void **code) {
    site where = NULL; /* the callers are all nvcc's own */
    check_runtime();
    acmock_need_kernels("a __managed__ variable", where);
    enum status status = STATUS_OK;
    lock();
    for (const struct variable *variable = variables; variable != NULL && status == STATUS_OK; variable = variable->next)
        if (variable->is_managed && variable->code == code) status = make_zeros(LOCATION_MANAGED, variable->size, variable->symbol, where);
    unlock();
    return status == STATUS_OK;
}

static enum status release_instance(void *memory, site where) { return acmock_release(memory, MEMORY_STATIC, where); }

/* Needs the mutex. Returns the variable's instance in the context, which it adds with no memory if need be. */
static struct instance *instance_in(struct variable *variable, const struct context *context) {
    for (struct instance *instance = variable->instances; instance != NULL; instance = instance->next)
        if (instance->context == context) return instance;
    struct instance *added = malloc(sizeof *added);
    if (added == NULL) abort();
    *added = (struct instance){.context = context, .next = variable->instances};
    variable->instances = added;
    return added;
}

/* Needs the mutex. */
static enum status memory_of(struct variable *variable, void **memory, site where) {
    const struct context *context = acmock_context();
    struct instance *instance = instance_in(variable, context);
    if (instance->context_id != context->id) {
        enum status status = make_zeros(context->gpu, variable->size, &instance->memory, where);
        if (status != STATUS_OK) return status;
        acmock_own(instance->memory, release_instance);
        instance->context_id = context->id;
    }
    *memory = instance->memory;
    return STATUS_OK;
}

static bool is_named_by(const struct variable *variable, const void *symbol) {
    return symbol == (variable->is_managed ? *(void **)variable->symbol : variable->symbol);
}

/* Gives the variable's memory in the current context, and its size. */
static enum status locate(const void *symbol, void **memory, size_t *size, site where) {
    enum status status = acmock_need_kernels("a __device__ variable", where);
    if (status != STATUS_OK) return status;
    lock();
    struct variable *variable = variables;
    while (variable != NULL && !is_named_by(variable, symbol)) variable = variable->next;
    *memory = (void *)symbol;
    if (variable != NULL && !variable->is_managed) status = memory_of(variable, memory, where);
    if (variable != NULL) *size = variable->size;
    unlock();
    if (variable == NULL) {
        acmock_refuse(where, "%p is no __device__ or __constant__ variable", symbol);
        return STATUS_BAD_SYMBOL;
    }
    return status;
}

cudaError_t cudaGetSymbolAddress(void **memory, const void *symbol) {
    return CHECKED(memory != NULL, locate(symbol, memory, &(size_t){0}, DEEP_CALLER));
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol) {
    return CHECKED(size != NULL, locate(symbol, &(void *){NULL}, size, DEEP_CALLER));
}

static bool check_kind(enum cudaMemcpyKind kind, bool is_to_variable, site where) {
    enum cudaMemcpyKind with_host = is_to_variable ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    if (kind == with_host || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault) return true;
    acmock_refuse(where, "a copy %s a variable has the kind %d, and needs %s, cudaMemcpyDeviceToDevice or cudaMemcpyDefault",
                  is_to_variable ? "to" : "from", (int)kind, is_to_variable ? "cudaMemcpyHostToDevice" : "cudaMemcpyDeviceToHost");
    return false;
}

/* Copies between a part of the variable and other memory, which is the one of to and from that is not NULL. */
static cudaError_t copy(const void *symbol, size_t offset, struct copied_rows row, enum cudaMemcpyKind kind, cudaStream_t stream,
                        enum synchrony synchrony, site where) {
    void *memory;
    size_t size;
    cudaError_t error = CHECKED(row.to != NULL || row.from != NULL, locate(symbol, &memory, &size, where));
    if (error != cudaSuccess) return error;
    if (offset > size || row.width > size - offset) {
        acmock_refuse(where, "%zu bytes at offset %zu overrun a variable of %zu bytes", row.width, offset, size);
        return runtime_error(cudaErrorInvalidValue);
    }
    if (!check_kind(kind, row.to == NULL, where)) return runtime_error(cudaErrorInvalidMemcpyDirection);
    if (row.to == NULL) row.to = (char *)memory + offset;
    else row.from = (char *)memory + offset;
    return runtime_result(acmock_copy_rows(row, stream, synchrony, where));
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset, enum cudaMemcpyKind kind) {
    return copy(symbol, offset, one_row(NULL, from, size), kind, cudaStreamLegacy, SYNCHRONOUS, DEEP_CALLER);
}

cudaError_t cudaMemcpyToSymbol_ptds(const void *symbol, const void *from, size_t size, size_t offset, enum cudaMemcpyKind kind) {
    return copy(symbol, offset, one_row(NULL, from, size), kind, cudaStreamPerThread, SYNCHRONOUS, DEEP_CALLER);
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset, enum cudaMemcpyKind kind) {
    return copy(symbol, offset, one_row(to, NULL, size), kind, cudaStreamLegacy, SYNCHRONOUS, DEEP_CALLER);
}

cudaError_t cudaMemcpyFromSymbol_ptds(void *to, const void *symbol, size_t size, size_t offset, enum cudaMemcpyKind kind) {
    return copy(symbol, offset, one_row(to, NULL, size), kind, cudaStreamPerThread, SYNCHRONOUS, DEEP_CALLER);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size, size_t offset, enum cudaMemcpyKind kind,
                                    cudaStream_t stream) {
    return copy(symbol, offset, one_row(NULL, from, size), kind, stream, ASYNCHRONOUS, DEEP_CALLER);
}

cudaError_t cudaMemcpyToSymbolAsync_ptsz(const void *symbol, const void *from, size_t size, size_t offset, enum cudaMemcpyKind kind,
                                         cudaStream_t stream) {
    return copy(symbol, offset, one_row(NULL, from, size), kind, per_thread(stream), ASYNCHRONOUS, DEEP_CALLER);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset, enum cudaMemcpyKind kind,
                                      cudaStream_t stream) {
    return copy(symbol, offset, one_row(to, NULL, size), kind, stream, ASYNCHRONOUS, DEEP_CALLER);
}

cudaError_t cudaMemcpyFromSymbolAsync_ptsz(void *to, const void *symbol, size_t size, size_t offset, enum cudaMemcpyKind kind,
                                           cudaStream_t stream) {
    return copy(symbol, offset, one_row(to, NULL, size), kind, per_thread(stream), ASYNCHRONOUS, DEEP_CALLER);
}
