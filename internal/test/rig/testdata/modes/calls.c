/* Every kind of call, alone, in a group and in a graph. Each element that a rank sends is its rank plus the number of the round. */
#include <stdlib.h>

#include "modes.h"

enum kind { ALL_REDUCE, REDUCE_SCATTER, REDUCE, ALL_GATHER, BROADCAST, RING, KINDS };

/* The elements before the input. The output of each kind follows that. */
enum { OFFSET = 260 };

void fill(float *buffer, size_t elements, float value) {
    float *values = malloc(elements * sizeof *values);
    for (size_t i = 0; i < elements; i++) values[i] = value;
    CHECK(cudaMemcpy(buffer, values, elements * sizeof *values, cudaMemcpyDefault));
    CHECK(cudaDeviceSynchronize());
    free(values);
}

void expect(const float *buffer, size_t elements, float value, const char *what) {
    float *values = malloc(elements * sizeof *values);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(values, buffer, elements * sizeof *values, cudaMemcpyDefault));
    for (size_t i = 0; i < elements; i++)
        if (values[i] != value) fail("element %zu of %s is %g, want %g", i, what, values[i], value);
    free(values);
}

static size_t whole(void) { return (size_t)ranks * count; }
static float *input_in(float *memory) { return memory + OFFSET; }
static float *output_in(float *memory, enum kind kind) { return input_in(memory) + (1 + kind) * whole(); }

size_t bytes_for_calls(void) { return (OFFSET + (1 + KINDS) * whole()) * sizeof(float); }

static int size_of(ncclComm_t comm) {
    int size;
    CHECK(ncclCommCount(comm, &size));
    return size;
}

static int rank_in(ncclComm_t comm) {
    int own;
    CHECK(ncclCommUserRank(comm, &own));
    return own;
}

static ncclResult_t pass_around(const float *input, float *output, ncclComm_t comm) {
    int own = rank_in(comm), size = size_of(comm);
    CHECK(ncclGroupStart());
    CHECK(ncclSend(input, count, ncclFloat, (own + 1) % size, comm, stream));
    CHECK(ncclRecv(output, count, ncclFloat, (own + size - 1) % size, comm, stream));
    return ncclGroupEnd();
}

static ncclResult_t issue(enum kind kind, ncclComm_t comm, float *memory) {
    float *input = input_in(memory), *output = output_in(memory, kind);
    switch (kind) {
    case ALL_REDUCE: return ncclAllReduce(input, output, count, ncclFloat, ncclSum, comm, stream);
    case REDUCE_SCATTER: return ncclReduceScatter(input, output, count, ncclFloat, ncclSum, comm, stream);
    case REDUCE: return ncclReduce(input, output, count, ncclFloat, ncclSum, 0, comm, stream);
    case ALL_GATHER: return ncclAllGather(input, output, count, ncclFloat, comm, stream);
    case BROADCAST: return ncclBroadcast(input, output, count, ncclFloat, 0, comm, stream);
    default: return pass_around(input, output, comm);
    }
}

static int start_round(ncclComm_t comm, float *memory) {
    static int round;
    round++;
    fill(input_in(memory), whole(), (float)(rank_in(comm) + round));
    return round;
}

static void check_round(int round, ncclComm_t comm, float *memory) {
    int own = rank_in(comm), size = size_of(comm);
    float sum = (float)(size * (size - 1) / 2 + size * round);
    expect(output_in(memory, ALL_REDUCE), count, sum, "the all-reduce");
    expect(output_in(memory, REDUCE_SCATTER), count, sum, "the reduce-scatter");
    if (own == 0) expect(output_in(memory, REDUCE), count, sum, "the reduce");
    for (int peer = 0; peer < size; peer++)
        expect(output_in(memory, ALL_GATHER) + (size_t)peer * count, count, (float)(peer + round), "the all-gather");
    expect(output_in(memory, BROADCAST), count, (float)round, "the broadcast");
    expect(output_in(memory, RING), count, (float)((own + size - 1) % size + round), "the recv");
}

static void issue_each(ncclComm_t comm, float *memory) {
    for (enum kind kind = 0; kind < KINDS; kind++) CHECK(await(issue(kind, comm, memory), comm));
}

void call_alone(ncclComm_t comm, float *memory) {
    int round = start_round(comm, memory);
    issue_each(comm, memory);
    check_round(round, comm, memory);
}

void call_in_group(ncclComm_t comm, float *memory) {
    int round = start_round(comm, memory);
    CHECK(ncclGroupStart());
    for (enum kind kind = 0; kind < KINDS; kind++) CHECK(issue(kind, comm, memory));
    CHECK(await(ncclGroupEnd(), comm));
    check_round(round, comm, memory);
}

void begin_capture(void) { CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal)); }

cudaGraphExec_t end_capture(void) {
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&exec, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    return exec;
}

static void order_after(cudaStream_t later, cudaStream_t earlier) {
    cudaEvent_t event;
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    CHECK(cudaEventRecord(event, earlier));
    CHECK(cudaStreamWaitEvent(later, event, 0));
    CHECK(cudaEventDestroy(event));
}

/* The calls are in a second stream, which forks from the first and joins it again. */
static cudaGraphExec_t capture_each(ncclComm_t comm, float *memory) {
    cudaStream_t origin = stream, branch;
    CHECK(cudaStreamCreateWithFlags(&branch, cudaStreamNonBlocking));
    begin_capture();
    order_after(branch, origin);
    stream = branch;
    issue_each(comm, memory);
    stream = origin;
    order_after(origin, branch);
    cudaGraphExec_t exec = end_capture();
    CHECK(cudaStreamDestroy(branch));
    return exec;
}

void call_in_graph(ncclComm_t comm, float *memory) {
    cudaGraphExec_t exec = capture_each(comm, memory);
    for (int replay = 0; replay < 2; replay++) {
        int round = start_round(comm, memory);
        CHECK(cudaGraphLaunch(exec, stream));
        check_round(round, comm, memory);
        call_alone(comm, memory);
    }
    CHECK(cudaGraphExecDestroy(exec));
}

void call_in_every_way(ncclComm_t comm, float *memory) {
    call_alone(comm, memory);
    call_in_group(comm, memory);
    call_in_graph(comm, memory);
}
