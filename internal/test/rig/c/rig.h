/* What the parts of the rig share. release.h is written for each release of NCCL by the Go package. */
#ifndef ALLCHECK_RIG_H
#define ALLCHECK_RIG_H

#include <nccl.h>

#include "attributes.h"
#include "client/capture.h"
#include "client/gpus.h"
#include "client/graphs.h"
#include "client/memory.h"
#include "client/pointers.h"
#include "client/streams.h"
#include "protocol.h"
#include "release.h"

#define EXPORT __attribute__((visibility("default")))

#define PAGE_BYTES 4096
/* Only the buffers that NCCL's kernels would use are this large. Together they have gigabytes, which the rig does not touch. */
#define BULK_BYTES (1 << 20)

/* The CUDA release that the fake driver claims to be. */
#define FAKE_DRIVER_RELEASE 12090

/* load.c */

/* Prints the message and aborts the process. A result code would not do, since NCCL ignores many. */
void fatal(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
/* Returns zeroed memory, or ends the process. */
void *allocate(size_t size);

extern struct options {
    /* RIG_HOST_ONLY: collectives and transfers do not reach the drop-in. */
    bool host_only;
    /* RIG_NO_NVLS: the GPUs have no multicast. */
    bool no_nvls;
} options;

/* The mock's GPUs. The fakes have no list of their own, and no current device of their own. */
extern struct gpus {
    __typeof__(acmock_gpu_count) *count;
    __typeof__(acmock_visible_count) *visible_count;
    __typeof__(acmock_gpu_of) *gpu_of;
    __typeof__(acmock_ordinal_of) *ordinal_of;
    __typeof__(acmock_current_or_first) *current;
    __typeof__(acmock_set_current) *set_current;
    __typeof__(acmock_uuid) *uuid;
} gpus;

/* The program's buffers, streams and graphs, which are the mock's. */
extern struct program {
    __typeof__(acmock_location) *location;
    __typeof__(acmock_describe_pointer) *describe_pointer;
    __typeof__(acmock_is_capturing) *is_capturing;
    __typeof__(acmock_capture_describe) *describe_capture;
    __typeof__(acmock_user_object_create) *create_user_object;
    __typeof__(acmock_user_object_retain) *retain_user_object;
} program;

#define FUNCTIONS_OF_2_22(FUNCTION) \
    FUNCTION(ncclGetVersion) FUNCTION(ncclGetErrorString) FUNCTION(ncclGetLastError) FUNCTION(ncclGetUniqueId) \
    FUNCTION(ncclCommInitRank) FUNCTION(ncclCommInitRankConfig) FUNCTION(ncclCommInitAll) FUNCTION(ncclCommSplit) \
    FUNCTION(ncclCommFinalize) FUNCTION(ncclCommDestroy) FUNCTION(ncclCommAbort) FUNCTION(ncclCommGetAsyncError) \
    FUNCTION(ncclCommCount) FUNCTION(ncclCommUserRank) FUNCTION(ncclCommCuDevice) \
    FUNCTION(ncclMemAlloc) FUNCTION(ncclMemFree) FUNCTION(ncclCommRegister) FUNCTION(ncclCommDeregister) \
    FUNCTION(ncclRedOpCreatePreMulSum) FUNCTION(ncclRedOpDestroy) \
    FUNCTION(ncclGroupStart) FUNCTION(ncclGroupEnd) FUNCTION(ncclAllReduce) FUNCTION(ncclReduceScatter) FUNCTION(ncclReduce) \
    FUNCTION(ncclBroadcast) FUNCTION(ncclAllGather) FUNCTION(ncclSend) FUNCTION(ncclRecv)

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 27, 0)
#define FUNCTIONS_OF_2_27(FUNCTION) FUNCTION(ncclCommShrink) FUNCTION(ncclCommWindowRegister) FUNCTION(ncclCommWindowDeregister)
#else
#define FUNCTIONS_OF_2_27(FUNCTION)
#endif

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
#define FUNCTIONS_OF_2_28(FUNCTION) FUNCTION(ncclAlltoAll) FUNCTION(ncclGather) FUNCTION(ncclScatter)
#else
#define FUNCTIONS_OF_2_28(FUNCTION)
#endif

/* The functions that the rig calls, in NVIDIA's library and in the drop-in. */
#define LIBRARY_FUNCTIONS(FUNCTION) FUNCTIONS_OF_2_22(FUNCTION) FUNCTIONS_OF_2_27(FUNCTION) FUNCTIONS_OF_2_28(FUNCTION)
#define DECLARE_POINTER(name) __typeof__(name) *name;
extern struct library { LIBRARY_FUNCTIONS(DECLARE_POINTER) } real, dropin;

/* patch.c */

/* Points the loaded library's CUDA runtime, and some of its calls to the C library, at the fakes. */
void patch_library(void *handle);

/* An entry of a table of fakes. A table ends with an entry that has no name. */
struct fake {
    const char *name;
    void *function;
};

/* The entry for fake_NAME, whose type the compiler holds against the vendor's declaration of NAME. */
#define FAKE(name) {#name, (__typeof__(name) *){fake_##name}}
/* The entry for a function that has no output, and whose effect matters only to a GPU. */
#define NO_OP(name) {#name, succeed}
int succeed(void);

/* Returns the table's function of that name. For any other name it returns one that, if called, ends the process and gives the name. */
void *find_fake(const struct fake *table, const char *name);

/* runtime.c, capture.c, driver.c, nvml.c and libc.c */

extern const struct fake runtime_fakes[], capture_fakes[], driver_fakes[], nvml_fakes[], libc_fakes[];

/* Returns a handle for a stream, an event or the like of NCCL's own. It points at nothing, and differs from every other and from the program's. */
void *new_handle(void);
bool is_own_handle(const void *handle);

/* These are like ncclMemAlloc and ncclMemFree, with the fake driver's virtual memory. */
ncclResult_t allocate_mapped(void **pointer, size_t size);
ncclResult_t free_mapped(void *pointer);

/* devices.c. An ordinal counts only the visible GPUs, as in mock.h. */

#define DEVICE_NAME "allcheck mock GPU (rig)"
#define COMPUTE_MAJOR 9
#define COMPUTE_MINOR 0
#define MULTIPROCESSORS 132

/* Returns this thread's device, or -1 if no GPU is visible. */
int current_ordinal(void);
/* Takes the driver's number for an attribute, which is also the runtime's. */
int device_attribute(int attribute);
void format_bus_id(int gpu, char *text, size_t size);
/* Returns -1 if there is none. */
int gpu_with_bus_id(const char *text);

/* memory.c. It keeps the memory that the real library allocates. The program's buffers are the drop-in's. */

struct region {
    char *start;
    size_t size;
    /* The allocation that cuMemMap put here, or NULL. */
    struct allocation *allocation;
};

/* Returns zeroed pages, which cost nothing until they are touched. */
void *reserve_pages(size_t size);
/* The same, at a multiple of the alignment, which is a power of two and at least a page. */
void *reserve_aligned_pages(size_t size, size_t alignment);
void release_pages(void *start, size_t size);
void add_region(struct region region);
/* Each returns the region that holds the address, or one whose start is NULL. */
struct region find_region(const void *address);
struct region remove_region(const void *address);
/* Like memset, but leaves whole pages of zeros untouched. */
void fill_region(void *start, int byte, size_t size);

/* pointers.c */

/* What CUDA would tell of the buffer that holds an address. */
struct buffer {
    /* NULL for memory that CUDA does not know. */
    char *start;
    size_t size;
    enum { BUFFER_ON_DEVICE, BUFFER_PINNED, BUFFER_MANAGED } kind;
    int ordinal;
    /* Only memory from cudaMalloc has the older kind of IPC handle. */
    bool has_legacy_handle;
};

/* The buffer may be NCCL's or the program's. */
struct buffer find_buffer(const void *address);

/* kernel.c */

/* Does the little that NCCL's host code waits for a kernel to do. It takes the `extra` argument of cuLaunchKernel. */
void run_kernel(void **extra);

#endif
