/* Makes each mistake that the libraries see for themselves, and each kind of call that the mock lacks. It prints any that is not refused. */
#include <nccl.h>
#include <stdio.h>

int cudaGraphicsMapResources(void), __cudaPushCallConfiguration(void), ncclDevCommCreate(void), cuTexRefCreate(void), cuGetExportTable(void);

#define ACCEPTED(call) do { if ((call) != 0) printf("refused: %s\n", #call); } while (0)
#define REFUSED(call) do { if ((call) == 0) printf("not refused: %s\n", #call); } while (0)

static void misuse_memory(int *device) {
    int on_host = 0, *pinned;
    ACCEPTED(cudaMallocHost((void **)&pinned, sizeof *pinned));
    REFUSED(cudaFree(&on_host));
    REFUSED(cudaFree(pinned));
    REFUSED(cudaFreeHost(device));
    REFUSED(cudaMemcpy(NULL, &on_host, sizeof on_host, cudaMemcpyDefault));
    REFUSED(cudaMemcpy(device, &on_host, (size_t)-1, cudaMemcpyDefault));
    REFUSED(cudaMemcpy(&on_host, device, sizeof on_host, cudaMemcpyHostToHost));
    ACCEPTED(cudaFreeHost(pinned));
}

static void misuse_an_event(void) {
    cudaEvent_t event;
    float milliseconds;
    ACCEPTED(cudaEventCreate(&event));
    REFUSED(cudaEventElapsedTime(&milliseconds, event, event));
    ACCEPTED(cudaEventDestroy(event));
}

static void misuse_init(void) {
    ncclComm_t comms[5];
    ncclUniqueId id;
    ncclConfig_t blank = {.size = sizeof blank}, odd = NCCL_CONFIG_INITIALIZER, crossed = NCCL_CONFIG_INITIALIZER;
    odd.blocking = 2;
    crossed.minCTAs = 4;
    crossed.maxCTAs = 2;
    ACCEPTED(ncclGetUniqueId(&id));
    REFUSED(ncclGetUniqueId(NULL));
    REFUSED(ncclCommInitRank(comms, 1, id, 1));
    REFUSED(ncclCommInitRankScalable(comms, 1, 0, 0, &id, NULL));
    REFUSED(ncclCommInitAll(comms, 5, NULL));
    REFUSED(ncclCommInitRankConfig(comms, 1, id, 0, &blank));
    REFUSED(ncclCommInitRankConfig(comms, 1, id, 0, &odd));
    REFUSED(ncclCommInitRankConfig(comms, 1, id, 0, &crossed));
}

static void misuse_calls(ncclComm_t comm, int *device) {
    static long not_a_comm[64];
    REFUSED(ncclAllReduce(device, device, 1, ncclInt, ncclSum, NULL, NULL));
    REFUSED(ncclAllReduce(device, device, 1, ncclInt, ncclSum, (ncclComm_t)not_a_comm, NULL));
    REFUSED(ncclAllReduce(device, device, 1, ncclNumTypes, ncclSum, comm, NULL));
    REFUSED(ncclAllReduce(device, device, 1, ncclInt, ncclNumOps, comm, NULL));
    REFUSED(ncclBroadcast(device, device, 1, ncclInt, 1, comm, NULL));
    REFUSED(ncclSend(device, 1, ncclInt, 1, comm, NULL));
    REFUSED(ncclSend(device, 1, ncclInt, 0, comm, NULL));
    REFUSED(ncclRecv(device, 1, ncclInt, 0, comm, NULL));
    REFUSED(ncclGroupEnd());
}

static void misuse_groups(ncclComm_t comm) {
    ncclComm_t other, child;
    ncclUniqueId id;
    ncclConfig_t non_blocking = NCCL_CONFIG_INITIALIZER;
    int size;
    non_blocking.blocking = 0;
    ACCEPTED(ncclGetUniqueId(&id));
    ACCEPTED(ncclGroupStart());
    ACCEPTED(ncclCommInitRank(&other, 1, id, 0));
    REFUSED(ncclCommCount(other, &size));
    REFUSED(ncclCommInitRankConfig(&other, 1, id, 0, &non_blocking));
    ACCEPTED(ncclCommSplit(comm, 0, 0, &child, NULL));
    REFUSED(ncclCommFinalize(comm));
    REFUSED(ncclGroupEnd());
    REFUSED(ncclCommFinalize(comm));

    ACCEPTED(ncclCommInitRankConfig(&other, 1, id, 0, &non_blocking) != ncclInProgress);
    REFUSED(ncclCommCount(other, &size));
    ACCEPTED(ncclCommAbort(other));
}

static void call_what_is_absent(void) {
    REFUSED(cudaGraphicsMapResources());
    REFUSED(__cudaPushCallConfiguration());
    REFUSED(ncclDevCommCreate());
    REFUSED(cuTexRefCreate());
    REFUSED(cuGetExportTable());
}

int main(void) {
    int *device;
    ncclComm_t comm;
    ACCEPTED(cudaMalloc((void **)&device, sizeof *device));
    ACCEPTED(ncclCommInitAll(&comm, 1, NULL));
    misuse_memory(device);
    misuse_an_event();
    misuse_init();
    misuse_calls(comm, device);
    misuse_groups(comm);
    call_what_is_absent();
    ACCEPTED(ncclCommDestroy(comm));
    ACCEPTED(cudaFree(device));
    return 0;
}
