/* Loads NVIDIA's library and the drop-in, when the rig itself is loaded. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rig.h"

struct options options;
struct gpus gpus;
struct program program;
struct library real, dropin;

void fatal(const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "allcheck's rig: %s\n", message);
    abort();
}

void *allocate(size_t size) {
    void *memory = calloc(1, size);
    if (memory == NULL) fatal("out of memory");
    return memory;
}

static bool is_on(const char *variable) {
    const char *value = getenv(variable);
    return value != NULL && strcmp(value, "1") == 0;
}

/* NCCL opens real sockets, so it is kept to loopback whatever the environment says. */
static void configure_nccl(void) {
    setenv("NCCL_SOCKET_IFNAME", "lo", true);
    setenv("NCCL_RAS_ENABLE", "0", true);
    setenv("NCCL_IB_DISABLE", "1", true);
    setenv("NCCL_CUMEM_HOST_ENABLE", "0", false);
}

static void *open_library(const char *path, int flags) {
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | flags);
    if (handle == NULL) fatal("%s", dlerror());
    return handle;
}

static void *find_symbol(void *handle, const char *name) {
    void *symbol = dlsym(handle, name);
    if (symbol == NULL) fatal("%s", dlerror());
    return symbol;
}

static void bind_library(struct library *library, void *handle) {
#define BIND(name) library->name = find_symbol(handle, #name);
    LIBRARY_FUNCTIONS(BIND)
}

static void bind_gpus(void *core) {
    gpus.count = find_symbol(core, "acmock_gpu_count");
    gpus.visible_count = find_symbol(core, "acmock_visible_count");
    gpus.gpu_of = find_symbol(core, "acmock_gpu_of");
    gpus.ordinal_of = find_symbol(core, "acmock_ordinal_of");
    gpus.current = find_symbol(core, "acmock_current_or_first");
    gpus.set_current = find_symbol(core, "acmock_set_current");
    gpus.uuid = find_symbol(core, "acmock_uuid");
}

static void bind_program(void *core) {
    program.location = find_symbol(core, "acmock_location");
    program.describe_pointer = find_symbol(core, "acmock_describe_pointer");
    program.is_capturing = find_symbol(core, "acmock_is_capturing");
    program.describe_capture = find_symbol(core, "acmock_capture_describe");
    program.create_user_object = find_symbol(core, "acmock_user_object_create");
    program.retain_user_object = find_symbol(core, "acmock_user_object_retain");
}

/* The name libnccl.so.2 now means the rig, so the drop-in is found by the library that lies beside it. */
static void load_dropin(void) {
    void *core = dlopen("liballcheck-mock.so", RTLD_NOW | RTLD_LOCAL);
    if (core == NULL) fatal("start the program with \"allcheck mock -- PROGRAM\" (%s)", dlerror());
    bind_gpus(core);
    bind_program(core);

    char path[PATH_MAX + sizeof "/libnccl.so.2"];
    if (dlinfo(core, RTLD_DI_ORIGIN, path) != 0) fatal("%s", dlerror());
    strcat(path, "/libnccl.so.2");
    bind_library(&dropin, open_library(path, 0));
}

/* NCCL calls its own API, and RTLD_DEEPBIND keeps those calls from reaching the rig's functions of the same names. */
static void load_real(void) {
    setenv("_ALLCHECK_MOCK_KEEP", REAL_LIBRARY, true); /* or the mock would load its own in its place */
    void *handle = open_library(REAL_LIBRARY, RTLD_DEEPBIND);
    patch_library(handle);
    bind_library(&real, handle);
    /* Built with CUDA 11, ncclMemAlloc is only cudaMalloc, whose memory cannot be a window. */
    if (RUNTIME_IS_CUDA_11 && NCCL_VERSION_CODE >= NCCL_VERSION(2, 27, 0)) {
        real.ncclMemAlloc = allocate_mapped;
        real.ncclMemFree = free_mapped;
    }
}

__attribute__((constructor)) static void load(void) {
    options.host_only = is_on("RIG_HOST_ONLY");
    options.no_nvls = is_on("RIG_NO_NVLS");
    configure_nccl();
    load_dropin();
    load_real();
}
