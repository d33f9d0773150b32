/* An ncclAllReduce that does nothing, so that a benchmark sees only the cost of reaching it. The drop-in supplies the rest.
 * With MAIN defined, it is instead the C side of that benchmark: it prints the nanoseconds of one call. */
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

#include "../abi.h"

#ifndef MAIN
#pragma GCC diagnostic ignored "-Wunused-parameter"
ncclResult_t ncclAllReduce NCCL_REDUCTION { return 0; }
#else
int main(int argc, char **argv) {
    const int calls = 50 * 1000 * 1000;
    ncclResult_t (*all_reduce) NCCL_REDUCTION = argc == 2 ? dlsym(dlopen(argv[1], RTLD_NOW), "ncclAllReduce") : NULL;
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < calls; i++)
        if (all_reduce == NULL || all_reduce(NULL, NULL, 2, 7, 0, NULL, NULL) != 0) return 1;
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f\n", ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) / calls);
    return 0;
}
#endif
