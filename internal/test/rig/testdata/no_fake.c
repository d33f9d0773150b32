/* Has NVIDIA's library, behind the rig, call a function of CUDA that has no fake. */
#include <nccl.h>
#include <stdlib.h>

int main(void) {
    /* NCCL then makes a context for its proxy thread. */
    setenv("NCCL_CREATE_THREAD_CONTEXT", "1", 1);
    ncclComm_t comm;
    if (ncclCommInitAll(&comm, 1, NULL) != ncclSuccess) return 1;
    return ncclCommDestroy(comm);
}
