/* What the cases about memory have in common. */
#include <cuda.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "../calls/cases.h"

#define GRANULE ((size_t)2 << 20)

static inline CUdeviceptr address_of(const void *pointer) { return (uintptr_t)pointer; }

/* Has the later stream wait for all that is in the earlier one. */
static inline void follow(cudaStream_t later, cudaStream_t earlier) {
    cudaEvent_t event;
    CHECK(cudaEventCreate(&event));
    CHECK(cudaEventRecord(event, earlier));
    CHECK(cudaStreamWaitEvent(later, event, 0));
    CHECK(cudaEventDestroy(event));
}

static inline void begin_capture(const struct rank *r) { CHECK(cudaStreamBeginCapture(r->stream, cudaStreamCaptureModeThreadLocal)); }

static inline cudaGraphExec_t end_capture(const struct rank *r) {
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CHECK(cudaStreamEndCapture(r->stream, &graph) || cudaGraphInstantiate(&exec, graph, 0) || cudaGraphDestroy(graph));
    return exec;
}

static inline void barrier(const struct rank *r) {
    CHECK(ncclAllReduce(r->recv, r->recv, 1, ncclInt, ncclMax, r->comm, r->stream));
    CHECK(cudaStreamSynchronize(r->stream));
}

/* Each rank's socket from the rank before it, of which the mock knows nothing. */
static int sockets[RANKS][2];

__attribute__((constructor)) static void make_sockets(void) {
    for (int i = 0; i < RANKS; i++) CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets[i]));
}

/* Sends the descriptor to the next rank, and returns the one that the previous rank has sent. */
static inline int pass_descriptor(const struct rank *r, int descriptor) {
    char byte = 0;
    _Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof descriptor)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1, .msg_control = room, .msg_controllen = sizeof room};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){.cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS, .cmsg_len = CMSG_LEN(sizeof descriptor)};
    memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    CHECK(sendmsg(sockets[next(r)][0], &message, 0) != 1 || close(descriptor));
    CHECK(recvmsg(sockets[r->number][1], &message, 0) != 1);
    memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
    return descriptor;
}

static inline CUmemAllocationProp on_gpu(int gpu) {
    return (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu}};
}

static inline CUresult grant(CUdeviceptr start, size_t size, int gpu, CUmemAccess_flags flags) {
    return cuMemSetAccess(start, size, &(CUmemAccessDesc){{CU_MEM_LOCATION_TYPE_DEVICE, gpu}, flags}, 1);
}
