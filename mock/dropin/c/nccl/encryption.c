/* NCCL can encrypt its sockets. The mock's ranks have none between them, so it only checks the request. */
#include <string.h>

#include "api.h"

enum { SHORTEST_KEY = 32 };

ncclResult_t ncclSetEncryption(const ncclEncryptionConfig_t *given) {
    site where = CALLER;
    if (given == NULL) return ncclSuccess; /* which turns encryption off */
    if (given->magic != NCCL_API_MAGIC) {
        acmock_refuse(where, "%s: the config was not set up with NCCL_ENCRYPTION_CONFIG_INITIALIZER", __func__);
        return ncclInvalidArgument;
    }
    ncclEncryptionConfig_t config = NCCL_ENCRYPTION_CONFIG_INITIALIZER;
    memcpy(&config, given, given->size < sizeof config ? given->size : sizeof config);
    if (config.mode == NCCL_ENCRYPTION_MODE_NONE) return ncclSuccess;
    if (config.mode != NCCL_ENCRYPTION_MODE_PSK) {
        acmock_refuse(where, "%s: there is no encryption mode %d", __func__, config.mode);
        return ncclInvalidArgument;
    }
    size_t length = config.psk != NULL ? strlen(config.psk) : 0;
    if (length < SHORTEST_KEY) {
        acmock_refuse(where, "%s: the pre-shared key has %zu bytes, want at least %d", __func__, length, SHORTEST_KEY);
        return ncclInvalidArgument;
    }
    return ncclSuccess;
}
