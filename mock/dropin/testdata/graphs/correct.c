/* Correct uses of the runtime's streams, host functions and graphs. It compiles with the headers of CUDA 12 and 13 too. */
#include <cuda_runtime.h>
#include <nccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"

#if CUDART_VERSION >= 13000
#define NO_EDGE_DATA NULL,
#else
#define NO_EDGE_DATA
#endif

static cudaStream_t stream, side;
static cudaEvent_t event;
static int *device, *other, *pinned;

static int first_of(const int *buffer) {
    int value = 0;
    OK(cudaStreamSynchronize(stream));
    OK(cudaMemcpy(&value, buffer, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

static void begin(void) { OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)); }

static cudaGraph_t end(void) {
    cudaGraph_t graph = NULL;
    OK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned flags) {
    cudaGraphExec_t exec = NULL;
    OK(cudaGraphInstantiate(&exec, graph, flags));
    OK(cudaGraphDestroy(graph));
    return exec;
}

static void order(cudaStream_t first, cudaStream_t second) {
    OK(cudaEventRecord(event, first));
    OK(cudaStreamWaitEvent(second, event, 0));
}

static void stream_queries(void) {
    int least, greatest, number;
    unsigned flags;
    unsigned long long id, side_id;
    cudaStream_t urgent;
    cudaStreamAttrValue value = {.syncPolicy = cudaSyncPolicyYield};
    OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    OK(cudaSetDevice(1));
    OK(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, greatest - 9));
    OK(cudaSetDevice(0));
    EXPECT(cudaStreamGetPriority(urgent, &number) == cudaSuccess && number == greatest && greatest < least);
    EXPECT(cudaStreamGetDevice(urgent, &number) == cudaSuccess && number == 1);
    EXPECT(cudaStreamGetFlags(urgent, &flags) == cudaSuccess && flags == cudaStreamNonBlocking);
    EXPECT(cudaStreamGetFlags(NULL, &flags) == cudaSuccess && flags == cudaStreamDefault);
    EXPECT(cudaStreamGetId(urgent, &id) == cudaSuccess && cudaStreamGetId(side, &side_id) == cudaSuccess && id != side_id);
    OK(cudaStreamSetAttribute(urgent, cudaStreamAttributeSynchronizationPolicy, &value));
    EXPECT(cudaStreamGetAttribute(side, cudaStreamAttributeSynchronizationPolicy, &value) == cudaSuccess && value.syncPolicy == cudaSyncPolicyAuto);
    OK(cudaStreamCopyAttributes(side, urgent));
    EXPECT(cudaStreamGetAttribute(side, cudaStreamAttributeSynchronizationPolicy, &value) == cudaSuccess && value.syncPolicy == cudaSyncPolicyYield);
    EXPECT(cudaStreamGetAttribute(side, cudaStreamAttributePriority, &value) == cudaSuccess && value.priority == greatest);
    OK(cudaStreamDestroy(urgent));
}

static void note_stream(cudaStream_t named, cudaError_t status, void *seen) { *(cudaStream_t *)seen = status == cudaSuccess ? named : NULL; }

static void host_functions(void) {
    sem_t gate;
    cudaStream_t seen = NULL;
    sem_init(&gate, 0, 0);
    OK(cudaMemsetAsync(pinned, 0, BYTES, stream));
    OK(cudaLaunchHostFunc(stream, await_post, &gate));
    OK(cudaLaunchHostFunc(stream, add_one, pinned));
    OK(cudaMemcpyAsync(device, pinned, BYTES, cudaMemcpyHostToDevice, stream));
    OK(cudaStreamAddCallback(stream, note_stream, &seen, 0));
    GIVES(cudaErrorNotReady, cudaStreamQuery(stream));
    sem_post(&gate);
    EXPECT(first_of(device) == 1 && seen == stream);

    /* A signal from a host function is as good as a sync. */
    int value;
    OK(cudaMemsetAsync(device, 0, BYTES, stream));
    OK(cudaLaunchHostFunc(stream, post, &gate));
    sem_wait(&gate);
    EXPECT(cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost) == cudaSuccess && value == 0);
    OK(cudaStreamSynchronize(stream));
}

static void an_event_of_another_process(void) {
    sem_t gate;
    int to_parent[2], status;
    cudaEvent_t shared;
    cudaIpcEventHandle_t handle;
    sem_init(&gate, 0, 0);
    OK(pipe(to_parent));
    OK(cudaEventCreateWithFlags(&shared, cudaEventInterprocess | cudaEventDisableTiming));
    OK(cudaIpcGetEventHandle(&handle, shared));
    OK(cudaLaunchHostFunc(stream, await_post, &gate));
    OK(cudaEventRecord(shared, stream));
    if (fork() == 0) {
        OK(cudaIpcOpenEventHandle(&shared, handle));
        GIVES(cudaErrorNotReady, cudaEventQuery(shared));
        EXPECT(write(to_parent[1], "", 1) == 1);
        OK(cudaEventSynchronize(shared));
        OK(cudaEventDestroy(shared));
        _exit(0);
    }
    EXPECT(read(to_parent[0], &status, 1) == 1);
    sem_post(&gate);
    EXPECT(wait(&status) > 0 && status == 0);
    OK(cudaStreamSynchronize(stream));
    OK(cudaEventDestroy(shared));
}

static void fork_and_join(void) {
    enum cudaStreamCaptureStatus state;
    unsigned long long id, side_id;
    const cudaGraphNode_t *frontier, *side_frontier;
    cudaGraph_t graph, capturing;
    size_t count;
    int pageable = 0;
    begin();
    OK(cudaMemcpyAsync(device, &pageable, sizeof pageable, cudaMemcpyHostToDevice, stream));
    order(stream, side);
    OK(cudaMemcpyAsync(other, device, sizeof pageable, cudaMemcpyDeviceToDevice, stream));
    OK(cudaMemcpyAsync(pinned, device, sizeof pageable, cudaMemcpyDeviceToHost, side));
    OK(cudaLaunchHostFunc(side, add_one, pinned));
    order(side, stream);
    OK(cudaStreamGetCaptureInfo(side, &state, &side_id, NULL, &side_frontier, NO_EDGE_DATA &count));
    OK(cudaStreamGetCaptureInfo(stream, &state, &id, &capturing, &frontier, NO_EDGE_DATA &count));
    EXPECT(state == cudaStreamCaptureStatusActive && id == side_id && count == 2 && frontier[0] != frontier[1]);
    EXPECT(side_frontier[0] == frontier[1]); /* each stream has a list of its own */
    OK(cudaMemcpyAsync(&pageable, pinned, sizeof pageable, cudaMemcpyHostToHost, stream));
    graph = end();
    EXPECT(graph == capturing && cudaStreamIsCapturing(side, &state) == cudaSuccess && state == cudaStreamCaptureStatusNone);
    EXPECT(cudaGraphGetNodes(graph, NULL, &count) == cudaSuccess && count == 5);
    EXPECT(cudaGraphGetRootNodes(graph, NULL, &count) == cudaSuccess && count == 1);
    EXPECT(cudaGraphGetEdges(graph, NULL, NULL, NO_EDGE_DATA &count) == cudaSuccess && count == 5);

    /* Each launch adds one to pageable memory. Launches of one graph are ordered, whatever their streams. */
    cudaGraphExec_t exec = instantiate(graph, 0);
    pageable = 10;
    OK(cudaGraphUpload(exec, stream));
    for (int i = 0; i < 5; i++) OK(cudaGraphLaunch(exec, i % 2 == 0 ? stream : side));
    OK(cudaGraphExecDestroy(exec));
    EXPECT(first_of(other) == 14 && pageable == 15);
}

static cudaGraph_t fills(int byte, int count) {
    begin();
    for (int i = 0; i < count; i++) OK(cudaMemsetAsync(device, byte, BYTES, stream));
    return end();
}

static void rows_are_one_node(void) {
    enum { WIDTH = sizeof(int), ROWS = 3 };
    size_t count;
    begin();
    OK(cudaMemset2DAsync(device, 2 * WIDTH, 6, WIDTH, ROWS, stream));
    OK(cudaMemcpy2DAsync(other, WIDTH, device, 2 * WIDTH, WIDTH, ROWS, cudaMemcpyDeviceToDevice, stream));
    cudaGraph_t graph = end();
    EXPECT(cudaGraphGetNodes(graph, NULL, &count) == cudaSuccess && count == 2);
    EXPECT(cudaGraphGetEdges(graph, NULL, NULL, NO_EDGE_DATA &count) == cudaSuccess && count == 1);
    cudaGraphExec_t exec = instantiate(graph, 0);
    OK(cudaGraphLaunch(exec, stream));
    for (int row = 0; row < ROWS; row++) EXPECT(first_of(other + row) == 0x06060606);
    OK(cudaGraphExecDestroy(exec));
}

static void a_graph_in_dot(void) {
    char path[32], text[256] = {0};
    int ends[2], first, second, from, to;
    OK(pipe(ends));
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[1]);
    cudaGraph_t graph = fills(0, 2);
    OK(cudaGraphDebugDotPrint(graph, path, 0));
    close(ends[1]);
    EXPECT(read(ends[0], text, sizeof text - 1) > 0);
    const char *format = "digraph dot { node%d [label=\"MEMSET\"]; node%d [label=\"MEMSET\"]; node%d -> node%d; }";
    EXPECT(sscanf(text, format, &first, &second, &from, &to) == 4 && from == first && to == second);
    GIVES(cudaErrorOperatingSystem, cudaGraphDebugDotPrint(graph, "/", 0));
    GIVES(cudaErrorOperatingSystem, cudaGetLastError());
    OK(cudaGraphDestroy(graph));
}

static void updates(void) {
    cudaGraphExecUpdateResultInfo info;
    cudaGraphExec_t exec = instantiate(fills(1, 1), 0);
    cudaGraph_t same = fills(2, 1), longer = fills(3, 2), copying;
    begin();
    OK(cudaMemcpyAsync(device, other, BYTES, cudaMemcpyDeviceToDevice, stream));
    copying = end();
    EXPECT(cudaGraphExecUpdate(exec, same, &info) == cudaSuccess && info.result == cudaGraphExecUpdateSuccess);
    GIVES(cudaErrorGraphExecUpdateFailure, cudaGraphExecUpdate(exec, longer, &info));
    EXPECT(info.result == cudaGraphExecUpdateErrorTopologyChanged && info.errorNode == NULL);
    GIVES(cudaErrorGraphExecUpdateFailure, cudaGraphExecUpdate(exec, copying, &info));
    EXPECT(info.result == cudaGraphExecUpdateErrorNodeTypeChanged && info.errorNode != NULL);
    OK(cudaGraphLaunch(exec, stream));
    EXPECT(first_of(device) == 0x02020202);
    OK(cudaGraphDestroy(same));
    OK(cudaGraphDestroy(longer));
    OK(cudaGraphDestroy(copying));
    OK(cudaGraphExecDestroy(exec));
}

static void explicit_nodes(void) {
    cudaGraph_t graph, clone, child = fills(0, 1);
    cudaGraphNode_t inner, fill, copy, host, empty, found;
    enum cudaGraphNodeType type;
    cudaGraphExec_t exec;
    struct cudaMemsetParams seven = {.dst = device, .value = 7, .elementSize = sizeof(int), .width = COUNT, .height = 1};
    struct cudaHostNodeParams increment = {.fn = add_one, .userData = pinned};
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddHostNode(&host, graph, NULL, 0, &increment));
    OK(cudaGraphAddChildGraphNode(&inner, graph, NULL, 0, child));
    OK(cudaGraphAddMemsetNode(&fill, graph, &inner, 1, &seven));
    OK(cudaGraphAddEmptyNode(&empty, graph, &fill, 1));
    OK(cudaGraphAddMemcpyNode1D(&copy, graph, &empty, 1, pinned, device, BYTES, cudaMemcpyDeviceToHost));
    OK(cudaGraphAddDependencies(graph, &copy, &host, NO_EDGE_DATA 1));
    OK(cudaGraphDestroy(child));
    OK(cudaGraphClone(&clone, graph));
    OK(cudaGraphNodeFindInClone(&found, fill, clone));
    EXPECT(found != fill && cudaGraphNodeGetType(found, &type) == cudaSuccess && type == cudaGraphNodeTypeMemset);
    OK(cudaGraphDestroy(clone));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    EXPECT(cudaGraphLaunch(exec, stream) == cudaSuccess && first_of(device) == 7 && *pinned == 8);
    seven.value = 70;
    OK(cudaGraphExecMemsetNodeSetParams(exec, fill, &seven));
    EXPECT(cudaGraphLaunch(exec, stream) == cudaSuccess && first_of(device) == 70 && *pinned == 71);
    OK(cudaGraphNodeSetEnabled(exec, fill, 0));
    EXPECT(cudaGraphLaunch(exec, stream) == cudaSuccess && first_of(device) == 0 && *pinned == 1);
    OK(cudaGraphExecDestroy(exec));
    OK(cudaGraphDestroy(graph));
}

static void a_user_object(void) {
    sem_t gate, destroyed;
    cudaUserObject_t object;
    sem_init(&gate, 0, 0);
    sem_init(&destroyed, 0, 0);
    cudaGraph_t graph = fills(0, 1);
    OK(cudaUserObjectCreate(&object, &destroyed, post, 1, cudaUserObjectNoDestructorSync));
    OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
    cudaGraphExec_t exec = instantiate(graph, 0);
    OK(cudaLaunchHostFunc(stream, await_post, &gate));
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaGraphExecDestroy(exec));
    OK(cudaUserObjectRetain(object, 1)); /* the pending launch has kept it alive */
    OK(cudaUserObjectRelease(object, 1));
    sem_post(&gate);
    sem_wait(&destroyed);
    OK(cudaStreamSynchronize(stream));
}

static void memory_of_a_graph(void) {
    int *scratch, *result;
    begin();
    OK(cudaMallocAsync((void **)&scratch, BYTES, stream));
    OK(cudaMallocAsync((void **)&result, BYTES, stream));
    OK(cudaMemsetAsync(scratch, 5, BYTES, stream));
    OK(cudaMemcpyAsync(result, scratch, BYTES, cudaMemcpyDeviceToDevice, stream));
    OK(cudaFreeAsync(scratch, stream));
    cudaGraphExec_t exec = instantiate(end(), 0);
    for (int i = 0; i < 2; i++) {
        OK(cudaGraphLaunch(exec, stream));
        EXPECT(first_of(result) == 0x05050505);
        OK(cudaFreeAsync(result, stream));
    }
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaGraphExecDestroy(exec));
    EXPECT(first_of(result) == 0x05050505);
    OK(cudaFree(result));

    begin();
    OK(cudaMallocAsync((void **)&result, BYTES, stream));
    exec = instantiate(end(), cudaGraphInstantiateFlagAutoFreeOnLaunch);
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaFreeAsync(result, stream));
    OK(cudaGraphExecDestroy(exec));
    OK(cudaDeviceGraphMemTrim(0));
}

static int shared_mappings(void) {
    char line[512];
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps) != NULL) count += strstr(line, " rw-s ") != NULL;
    fclose(maps);
    return count;
}

/* The latest buffer of each kind may still be mapped. */
static void ended_buffers_are_unmapped(void) {
    enum { ROUNDS = 8, LARGE = 2 << 20 };
    struct cudaMemPoolProps on_host = {.allocType = cudaMemAllocationTypePinned, .location = {.type = cudaMemLocationTypeHostNuma}};
    cudaMemPool_t pool;
    void *buffer;
    int before = shared_mappings();
    OK(cudaMemPoolCreate(&pool, &on_host));
    for (int i = 0; i < ROUNDS; i++) {
        OK(cudaMallocFromPoolAsync(&buffer, BYTES, pool, stream));
        OK(cudaFreeAsync(buffer, stream));
        begin();
        OK(cudaMallocAsync(&buffer, LARGE, stream));
        OK(cudaFreeAsync(buffer, stream));
        cudaGraphExec_t exec = instantiate(end(), 0);
        OK(cudaGraphLaunch(exec, stream));
        OK(cudaGraphExecDestroy(exec));
        OK(cudaStreamSynchronize(stream));
    }
    EXPECT(shared_mappings() <= before + 2);
    OK(cudaMemPoolDestroy(pool));
}

static void *allocate_and_free(void *unused) {
    void *buffer;
    OK(cudaMalloc(&buffer, BYTES));
    OK(cudaFree(buffer));
    return unused;
}

static void modes_that_allow_unsafe_calls(void) {
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    allocate_and_free(NULL);
    OK(cudaGraphDestroy(end()));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    on_another_thread(allocate_and_free);
    OK(cudaGraphDestroy(end()));
    begin();
    EXPECT(cudaThreadExchangeStreamCaptureMode(&mode) == cudaSuccess && mode == cudaStreamCaptureModeGlobal);
    allocate_and_free(NULL);
    EXPECT(cudaThreadExchangeStreamCaptureMode(&mode) == cudaSuccess && mode == cudaStreamCaptureModeRelaxed);
    OK(cudaGraphDestroy(end()));
}

static void events_of_a_graph(void) {
    cudaEvent_t start, stop;
    float milliseconds = -1;
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&stop));
    OK(cudaMemsetAsync(device, 4, BYTES, side));
    OK(cudaEventRecord(event, side));
    begin();
    OK(cudaStreamWaitEvent(stream, event, cudaEventWaitExternal));
    OK(cudaEventRecordWithFlags(start, stream, cudaEventRecordExternal));
    OK(cudaMemcpyAsync(pinned, device, BYTES, cudaMemcpyDeviceToHost, stream));
    OK(cudaEventRecordWithFlags(stop, stream, cudaEventRecordExternal));
    cudaGraphExec_t exec = instantiate(end(), 0);
    OK(cudaGraphLaunch(exec, stream));
    EXPECT(cudaEventSynchronize(stop) == cudaSuccess && *pinned == 0x04040404);
    EXPECT(cudaEventElapsedTime(&milliseconds, start, stop) == cudaSuccess && milliseconds >= 0);
}

/* Rank 0's call is cut short by its own abort, after which everything that waits for it succeeds. */
static void syncs_after_an_abort(void) {
    ncclComm_t comms[2];
    cudaEvent_t after;
    float milliseconds;
    OK(ncclCommInitAll(comms, 2, NULL));
    OK(cudaSetDevice(0));
    OK(cudaEventCreate(&after));
    OK(ncclAllReduce(device, device, COUNT, ncclInt, ncclSum, comms[0], stream));
    OK(cudaEventRecord(after, stream));
    GIVES(cudaErrorNotReady, cudaEventQuery(after));
    OK(ncclCommAbort(comms[0]));
    OK(ncclCommAbort(comms[1]));
    OK(cudaEventSynchronize(after));
    OK(cudaEventQuery(after));
    OK(cudaEventElapsedTime(&milliseconds, after, after));
    OK(cudaDeviceSynchronize());
    OK(cudaStreamQuery(stream));
}

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    OK(cudaMalloc((void **)&device, BYTES));
    OK(cudaMalloc((void **)&other, BYTES));
    OK(cudaMallocHost((void **)&pinned, BYTES));
    stream_queries();
    host_functions();
    an_event_of_another_process();
    fork_and_join();
    rows_are_one_node();
    a_graph_in_dot();
    updates();
    explicit_nodes();
    a_user_object();
    memory_of_a_graph();
    ended_buffers_are_unmapped();
    modes_that_allow_unsafe_calls();
    events_of_a_graph();
    syncs_after_an_abort();
    fills(0, 1);
    OK(cudaDeviceReset()); /* it releases all that is left, graphs too */
    return 0;
}
