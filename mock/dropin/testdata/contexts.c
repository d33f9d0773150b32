/* Contexts, on a machine of 4 GPUs. A case whose name starts with "wrong_" makes the mistake that is wanted under its name. */
#include <nccl.h>
#include <pthread.h>

#include "machine_cases.h"

static CUcontext current(void) {
    CUcontext context;
    OK(cuCtxGetCurrent(&context));
    return context;
}

static CUcontext retain(CUdevice device) {
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, device));
    return context;
}

static CUcontext create(CUdevice device) {
    CUcontext context;
    OK(cuInit(0));
    OK(cuCtxCreate(&context, NULL, CU_CTX_SCHED_YIELD, device));
    return context;
}

static int is_active(CUdevice device) {
    unsigned flags;
    int active;
    OK(cuDevicePrimaryCtxGetState(device, &flags, &active));
    return active;
}

static CUdeviceptr allocate(void) {
    CUdeviceptr address;
    OK(cuMemAlloc(&address, 4096));
    return address;
}

static size_t used_memory(void) {
    size_t available, total;
    OK(cuMemGetInfo(&available, &total));
    return total - available;
}

static void the_runtime_starts_the_driver(void) {
    int count;
    CUdevice device;
    IS(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
    OK(cudaGetDeviceCount(&count));
    IS(cuCtxGetDevice(&device), CUDA_ERROR_INVALID_CONTEXT);
    IS(is_active(0), 0);
    OK(cudaFree(NULL));
    OK(cuMemFree(allocate()));
    IS(current(), retain(0));
    OK(cuDevicePrimaryCtxRelease(0));
    IS(is_active(0), 1);
    OK(cudaInitDevice(2, cudaDeviceScheduleSpin, cudaInitDeviceFlagsAreValid));
    IS(is_active(2), 1);
    IS(cuCtxGetDevice(&device) == CUDA_SUCCESS && device == 0, 1);
    unsigned flags;
    OK(cudaSetDevice(2));
    IS(cudaGetDeviceFlags(&flags) == cudaSuccess && flags == (cudaDeviceScheduleSpin | cudaDeviceMapHost), 1);
}

static void nccl_starts_the_runtime(void) {
    ncclUniqueId id;
    ncclComm_t comm;
    OK(ncclGetUniqueId(&id));
    OK(ncclCommInitRank(&comm, 1, id, 0));
    CUdeviceptr address = allocate();
    retain(0);
    OK(cuDevicePrimaryCtxRelease(0));
    OK(cuMemFree(address));
    OK(ncclCommDestroy(comm));
}

static void the_runtime_follows_the_stack(void) {
    int device;
    CUcontext first = create(1), second = retain(3), popped;
    OK(cuCtxPushCurrent(second));
    IS(cudaGetDevice(&device) == cudaSuccess && device == 3, 1);
    OK(cudaSetDevice(2));
    IS(cuCtxPopCurrent(&popped) == CUDA_SUCCESS && popped == retain(2), 1);
    IS(current(), first);
    OK(cudaDeviceSynchronize());
    IS(is_active(1), 0);
    OK(cuCtxDestroy(first));
    IS(current(), NULL);
    IS(cuCtxPopCurrent(&popped), CUDA_ERROR_INVALID_CONTEXT);
}

static void a_destroy_releases_only_its_own(void) {
    CUstream stream;
    CUevent event;
    OK(cuCtxSetCurrent(retain(0)));
    CUdeviceptr kept = allocate();
    CUcontext context = create(0);
    allocate();
    OK(cuMemFree(allocate()));
    OK(cuStreamCreate(&stream, 0));
    OK(cuEventCreate(&event, 0));
    OK(cuCtxDestroy(context));
    IS(used_memory(), 4096);
    OK(cuMemFree(kept));
}

static void a_reset_spares_a_created_context(void) {
    OK(cuCtxSetCurrent(retain(0)));
    allocate();
    CUcontext context = create(0);
    CUdeviceptr kept = allocate();
    OK(cuDevicePrimaryCtxReset(0));
    OK(cudaDeviceReset());
    OK(cuMemFree(kept));
    OK(cuCtxDestroy(context));
}

static void the_last_release_resets(void) {
    unsigned long long first_id, second_id;
    unsigned version;
    CUcontext context = retain(1);
    retain(1);
    OK(cuCtxSetCurrent(context));
    OK(cuCtxGetId(NULL, &first_id));
    allocate();
    OK(cuDevicePrimaryCtxRelease(1));
    IS(used_memory(), 4096);
    OK(cuDevicePrimaryCtxRelease(1));
    IS(cuCtxGetId(context, &second_id), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    IS(retain(1), context);
    IS(used_memory(), 0);
    IS(cuCtxGetId(context, &second_id) == CUDA_SUCCESS && second_id != first_id, 1);
    IS(cuCtxGetApiVersion(context, &version) == CUDA_SUCCESS && version == 3020, 1);
}

static void settings_last_until_a_reset(void) {
    size_t value;
    CUfunc_cache config;
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
    OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
    IS(cuCtxGetLimit(&value, CU_LIMIT_STACK_SIZE) == CUDA_SUCCESS && value == 4096, 1);
    IS(cuCtxGetCacheConfig(&config) == CUDA_SUCCESS && config == CU_FUNC_CACHE_PREFER_L1, 1);
    IS(cuCtxGetLimit(&value, CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH), CUDA_ERROR_UNSUPPORTED_LIMIT);
    IS(cuCtxSetFlags(CU_CTX_SCHED_SPIN | CU_CTX_SCHED_YIELD), CUDA_ERROR_INVALID_VALUE);
    OK(cudaDeviceReset());
    IS(is_active(0), 0);
    IS(cudaDeviceGetLimit(&value, cudaLimitStackSize) == cudaSuccess && value == 1024, 1);
    OK(cuMemFree(allocate()));
}

static void peer_access_is_one_way_until_a_reset(void) {
    IS(cudaDeviceDisablePeerAccess(1), cudaErrorPeerAccessNotEnabled);
    IS(cudaDeviceEnablePeerAccess(0, 0), cudaErrorInvalidDevice);
    OK(cudaDeviceEnablePeerAccess(1, 0));
    IS(cuCtxEnablePeerAccess(retain(1), 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    IS(cuCtxEnablePeerAccess(current(), 0), CUDA_ERROR_INVALID_CONTEXT);
    OK(cudaSetDevice(1));
    IS(cuCtxDisablePeerAccess(retain(0)), CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
    OK(cudaDeviceReset());
    OK(cudaSetDevice(0));
    OK(cudaDeviceEnablePeerAccess(1, 0));
    OK(cudaDeviceDisablePeerAccess(1));
}

static void *finish_stream(void *stream) {
    IS(cuStreamSynchronize(NULL), CUDA_ERROR_INVALID_CONTEXT);
    OK(cuStreamSynchronize(stream));
    OK(cuStreamDestroy(stream));
    IS(current(), NULL);
    return NULL;
}

static void a_stream_needs_no_current_context(void) {
    CUstream stream;
    pthread_t thread;
    OK(cuCtxSetCurrent(retain(2)));
    OK(cuStreamCreate(&stream, 0));
    OK(pthread_create(&thread, NULL, finish_stream, stream));
    OK(pthread_join(thread, NULL));
}

/* want: wrong_release: device 1's primary context is released more often than it was retained, at @1 */
static void wrong_release(void) {
    retain(1);
    OK(cuDevicePrimaryCtxRelease(1));
    IS(cuDevicePrimaryCtxRelease(1), CUDA_ERROR_INVALID_CONTEXT); /* @1 */
}

/* want: wrong_use_after_reset: the reset or released primary context of device 0 is used, at @2 */
static void wrong_use_after_reset(void) {
    CUdeviceptr address;
    OK(cudaDeviceReset());
    IS(cuMemAlloc(&address, 1), CUDA_ERROR_CONTEXT_IS_DESTROYED); /* @2 */
}

/* want: wrong_use_after_destroy: a destroyed context of device 2 is used, at @3 */
static void wrong_use_after_destroy(void) {
    void *pointer;
    CUcontext context = create(2);
    OK(cuCtxPushCurrent(context));
    OK(cuCtxDestroy(context));
    IS(cudaMalloc(&pointer, 1), cudaErrorContextIsDestroyed); /* @3 */
}

/* want: wrong_destroy_twice: a destroyed context of device 0 is used, at @4 */
static void wrong_destroy_twice(void) {
    CUcontext context = create(0);
    OK(cuCtxDestroy(context));
    IS(cuCtxDestroy(context), CUDA_ERROR_CONTEXT_IS_DESTROYED); /* @4 */
}

/* want: wrong_destroy_of_primary: cuCtxDestroy of a primary context, which needs cuDevicePrimaryCtxRelease, at @5 */
static void wrong_destroy_of_primary(void) {
    IS(cuCtxDestroy(retain(0)), CUDA_ERROR_INVALID_CONTEXT); /* @5 */
}

/* want: wrong_free_after_destroy: .*@7: the buffer was already freed at @6 */
static void wrong_free_after_destroy(void) {
    OK(cuCtxSetCurrent(retain(0)));
    CUcontext context = create(0);
    CUdeviceptr address = allocate();
    OK(cuCtxDestroy(context)); /* @6 */
    IS(cuMemFree(address), CUDA_ERROR_INVALID_VALUE); /* @7 */
}

static void an_unused_primary_context_ends_nothing_of_a_created_one(void) {
    cudaGraph_t graph;
    CUcontext context = create(0);
    OK(cudaGraphCreate(&graph, 0));
    retain(0);
    OK(cuDevicePrimaryCtxRelease(0));
    OK(cudaGraphDestroy(graph));
    OK(cuCtxDestroy(context));
}

static void a_reset_beside_a_created_context_frees_at_once(void) {
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    allocate();
    CUcontext context = create(0);
    allocate();
    OK(cuCtxPopCurrent(NULL));
    OK(cudaDeviceReset());
    OK(cudaFree(NULL));
    IS(used_memory(), 4096);
    CUdeviceptr later = allocate();
    OK(cuCtxDestroy(context));
    OK(cuMemFree(later));
}

static void nccls_memory_outlasts_a_reset(void) {
    void *pointer;
    OK(ncclMemAlloc(&pointer, 4096));
    OK(cudaDeviceReset());
    OK(cudaMemset(pointer, 0, 4096));
    OK(ncclMemFree(pointer));
}

/* want: wrong_free_after_reset: .*@9: the buffer was already freed at @8 */
static void wrong_free_after_reset(void) {
    CUcontext context = create(0);
    allocate();
    OK(cudaSetDevice(0));
    CUdeviceptr address = allocate();
    OK(cuDevicePrimaryCtxReset(0)); /* @8 */
    IS(cudaFree((void *)address), cudaErrorInvalidValue); /* @9 */
    OK(cuCtxDestroy(context));
}

int main(int argc, char **argv) {
    static const struct named_case cases[] = {
        CASE(the_runtime_starts_the_driver), CASE(nccl_starts_the_runtime), CASE(the_runtime_follows_the_stack),
        CASE(a_destroy_releases_only_its_own), CASE(a_reset_spares_a_created_context), CASE(the_last_release_resets),
        CASE(settings_last_until_a_reset), CASE(peer_access_is_one_way_until_a_reset), CASE(a_stream_needs_no_current_context),
        CASE(wrong_release), CASE(wrong_use_after_reset), CASE(wrong_use_after_destroy), CASE(wrong_destroy_twice),
        CASE(wrong_destroy_of_primary), CASE(wrong_free_after_destroy), CASE(an_unused_primary_context_ends_nothing_of_a_created_one),
        CASE(a_reset_beside_a_created_context_frees_at_once), CASE(nccls_memory_outlasts_a_reset), CASE(wrong_free_after_reset), {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
