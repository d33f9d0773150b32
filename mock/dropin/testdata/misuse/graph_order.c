/* want: ^ranks disagree at call 1 on group "world": the graph differs */
/* want: rank 1 +all-reduce.*captured call 2 +@1 \(launched at @2\) */
#include "../ranks.h"

static void body(struct rank *r) {
    cudaGraphExec_t execs[2];
    for (int i = 0; i < 2; i++) {
        cudaGraph_t graph;
        CHECK(cudaStreamBeginCapture(r->stream, cudaStreamCaptureModeThreadLocal));
        CHECK(ncclAllReduce(r->send, r->recv + i * COUNT, COUNT, ncclInt, ncclSum, r->comm, r->stream)); /* @1 */
        CHECK(cudaStreamEndCapture(r->stream, &graph));
        CHECK(cudaGraphInstantiate(&execs[i], graph, 0));
        CHECK(cudaGraphDestroy(graph));
    }
    for (int i = 0; i < 2; i++) CHECK(cudaGraphLaunch(execs[r->odd ? 1 - i : i], r->stream)); /* @2 */
    for (int i = 0; i < 2; i++) {
        expect_sum(r, r->recv + i * COUNT);
        CHECK(cudaGraphExecDestroy(execs[i]));
    }
}
