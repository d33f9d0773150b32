/* want: ncclSetEncryption.*the pre-shared key has 5 bytes, want at least 32 */
/* want: @1 */
#include "../ranks.h"

static void body(struct rank *r) {
    /* These probes fail as they do in NCCL, and are no mistakes. */
    ncclParamHandle_t handle;
    uint64_t bits;
    int length;
    CHECK(ncclParamBind(&handle, "NCCL_ALGO") != ncclInvalidArgument);
    CHECK(ncclParamBind(&handle, "NCCL_DEBUG"));
    CHECK(ncclParamGetU64(handle, &bits) != ncclInvalidArgument);
    CHECK(ncclParamGet(handle, &bits, 1, &length) != ncclInvalidArgument);

    ncclEncryptionConfig_t config = NCCL_ENCRYPTION_CONFIG_INITIALIZER;
    config.mode = NCCL_ENCRYPTION_MODE_PSK;
    config.psk = r->odd ? "short" : "a key of at least thirty-two bytes";
    CHECK(ncclSetEncryption(&config)); /* @1 */
    CHECK(ncclAllReduce(r->send, r->recv, COUNT, ncclInt, ncclSum, r->comm, r->stream));
    expect_sum(r, r->recv);
}
