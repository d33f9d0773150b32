/* Has NVIDIA's library, behind the rig, call a function of CUDA that has no fake. */
#include <nccl.h>
#include <stdlib.h>

int main(void) {
    /* NCCL then asks cudaPointerGetAttributes about each buffer. */
    setenv("NCCL_CHECK_POINTERS", "1", 1);
    ncclComm_t comm;
    int value;
    if (ncclCommInitAll(&comm, 1, NULL) != ncclSuccess) return 1;
    return ncclAllReduce(&value, &value, 1, ncclInt32, ncclSum, comm, NULL);
}
