// steady calls|graphs REPEATS SYNC_EVERY makes an all-reduce of 8 bytes so many times on two ranks, by itself or from a graph.
#include <cuda_runtime.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(call) ((call) ? (fprintf(stderr, "failed: %s\n", #call), exit(1)) : (void)0)

int main(int argc, char **argv) {
  MUST(argc != 4);
  int is_graph = strcmp(argv[1], "graphs") == 0;
  long repeats = atol(argv[2]), sync_every = atol(argv[3]);
  ncclUniqueId id;
  MUST(ncclGetUniqueId(&id));
  int rank = fork() == 0;

  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  ncclComm_t comm;
  void *data;
  MUST(cudaSetDevice(rank) || cudaStreamCreate(&stream) || cudaMalloc(&data, 8) || ncclCommInitRank(&comm, 2, id, rank));
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) || ncclAllReduce(data, data, 2, ncclInt, ncclSum, comm, stream));
  MUST(cudaStreamEndCapture(stream, &graph) || cudaGraphInstantiate(&instance, graph, 0));
  for (long i = 1; i <= repeats; i++) {
    if (is_graph) MUST(cudaGraphLaunch(instance, stream));
    else MUST(ncclAllReduce(data, data, 2, ncclInt, ncclSum, comm, stream));
    if (i % sync_every == 0 || i == repeats) MUST(cudaStreamSynchronize(stream));
  }
  MUST(cudaGraphExecDestroy(instance) || cudaGraphDestroy(graph));
  MUST(ncclCommDestroy(comm) || cudaFree(data) || cudaStreamDestroy(stream));
  int status = 0;
  if (rank == 0 && wait(&status) > 0) printf("done\n");
  return status != 0;
}
