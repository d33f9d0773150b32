/* What the parts of the program share. Each mode runs on every rank, and ends the process if a result or a value is wrong. */
#ifndef MODES_H
#define MODES_H

#include <cuda_runtime_api.h>
#include <nccl.h>
#include <stdbool.h>
#include <stddef.h>

/* main.c */

extern int rank, ranks;
/* The elements in one rank's share of a call. */
extern size_t count;
/* A non-blocking stream. */
extern cudaStream_t stream;

void fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
void check_result(int result, int wanted, const char *call);
#define CHECK(call) check_result(call, 0, #call)
/* Also prints the library's message. */
#define REFUSED(call, wanted) check_result(call, wanted, #call)

void barrier(void);
/* Returns a new id, the same on every rank. */
ncclUniqueId shared_id(void);
/* Waits until the communicator has done what gave the result, and returns how that ended. */
ncclResult_t await(ncclResult_t result, ncclComm_t comm);
ncclConfig_t non_blocking(void);
ncclComm_t connect_all(ncclConfig_t config);
void disconnect(ncclComm_t comm);

/* calls.c */

void fill(float *buffer, size_t elements, float value);
/* Waits for the GPU first. */
void expect(const float *buffer, size_t elements, float value, const char *what);

/* Returns the size of the memory that the next three take. */
size_t bytes_for_calls(void);
/* Each makes every kind of call, at offsets in the memory, and checks what they give. The last replays a graph between plain calls. */
void call_alone(ncclComm_t comm, float *memory);
void call_in_group(ncclComm_t comm, float *memory);
void call_in_graph(ncclComm_t comm, float *memory);
/* All three of those. */
void call_in_every_way(ncclComm_t comm, float *memory);

void begin_capture(void);
/* Returns the executable graph, having destroyed the graph. */
cudaGraphExec_t end_capture(void);

/* The modes */

void premul(void);
void registered(void);
void window(void);
void captured(void);
void host_memory(void);
void graph_left_alive(void);
void shared_split(void);
void shrink(void);
void two_in_a_process(void);
void streams(void);
void transfers(void);
void refused(void);

#endif
