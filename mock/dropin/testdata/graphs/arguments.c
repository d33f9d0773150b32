/* Makes calls with arguments that CUDA takes or, if it has an argument itself, with ones that CUDA refuses. */
#include <cuda_runtime.h>

#include "expect.h"

int main(int argc, char **argv) {
    int is_wrong = argc > 1, calls = 0, copied;
    cudaError_t invalid = is_wrong ? cudaErrorInvalidValue : cudaSuccess;
    cudaEvent_t event;
    (void)argv;
    OK(cudaEventCreate(&event));
    GIVES(invalid, cudaEventRecordWithFlags(event, NULL, is_wrong ? 7 : 0));
    GIVES(invalid, cudaStreamWaitEvent(NULL, event, is_wrong ? 7 : 0));
    GIVES(invalid, cudaLaunchHostFunc(NULL, is_wrong ? NULL : add_one, &calls));
    OK(cudaDeviceSynchronize());
    GIVES(is_wrong ? cudaErrorInvalidMemcpyDirection : cudaSuccess, cudaMemcpy(&copied, &calls, sizeof calls, is_wrong ? 77 : cudaMemcpyDefault));
    OK(cudaEventDestroy(event));
    return 0;
}
