// loop BYTES CALLS BUFFERS prints the mean time of an all-reduce out of place on two ranks, in microseconds.
// Like nccl-tests, it moves on through its buffers from call to call.
#include <cuda.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MUST(call) ((call) ? (fprintf(stderr, "failed: %s\n", #call), exit(1)) : (void)0)

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e6 + t.tv_nsec / 1e3;
}

int main(int argc, char **argv) {
  MUST(argc != 4);
  size_t bytes = atol(argv[1]), calls = atol(argv[2]), buffers = atol(argv[3]);
  int ids[2];
  MUST(pipe(ids));
  int rank = fork() == 0;
  ncclUniqueId id;
  if (rank == 0) MUST(ncclGetUniqueId(&id) || write(ids[1], &id, sizeof id) != sizeof id);
  else MUST(read(ids[0], &id, sizeof id) != sizeof id);

  CUcontext context;
  CUstream stream;
  CUdeviceptr memory;
  ncclComm_t comm;
  MUST(cuInit(0) || cuDevicePrimaryCtxRetain(&context, rank) || cuCtxSetCurrent(context));
  MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) || cuMemAlloc(&memory, 2 * bytes * buffers) || ncclCommInitRank(&comm, 2, id, rank));
  void *zeros = calloc(1, bytes);
  for (size_t i = 0; i < 2 * buffers; i++) MUST(cuMemcpyHtoD(memory + i * bytes, zeros, bytes));
  double start = 0;
  for (int timed = 0; timed < 2; timed++) {
    start = now();
    for (size_t i = 0; i < (timed ? calls : buffers); i++) {
      char *input = (char *)memory + i % buffers * 2 * bytes;
      MUST(ncclAllReduce(input, input + bytes, bytes / 4, ncclFloat, ncclSum, comm, stream));
    }
    MUST(cuStreamSynchronize(stream));
  }
  if (rank == 0) printf("mean %g\n", (now() - start) / calls);
  MUST(ncclCommDestroy(comm) || cuMemFree(memory) || cuStreamDestroy(stream) || cuDevicePrimaryCtxRelease(rank));
  free(zeros);
  int status = 0;
  if (rank == 0) wait(&status);
  return status != 0;
}
