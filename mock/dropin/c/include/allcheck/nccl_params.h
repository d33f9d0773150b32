/* NCCL's parameters and encryption. Include nccl.h, not this. */
#ifndef ALLCHECK_NCCL_PARAMS_H
#define ALLCHECK_NCCL_PARAMS_H

typedef struct ncclParamHandle *ncclParamHandle_t;

typedef enum { NCCL_ENCRYPTION_MODE_NONE = 0, NCCL_ENCRYPTION_MODE_PSK = 1 } ncclEncryptionMode_t;

typedef struct {
    size_t size;
    unsigned int magic, version;
    int mode;
    const char *psk;
} ncclEncryptionConfig_t;

#define NCCL_ENCRYPTION_CONFIG_INITIALIZER {sizeof(ncclEncryptionConfig_t), NCCL_API_MAGIC, NCCL_VERSION_CODE, NCCL_ENCRYPTION_MODE_NONE, NULL}

#ifdef __cplusplus
extern "C" {
#endif

/* The mock checks the config, and has nothing to encrypt. */
ncclResult_t ncclSetEncryption(const ncclEncryptionConfig_t *config);

/* NVIDIA's header declares this function only for NCCL's own build. */
#define ncclResetDebugInit()

ncclResult_t ncclParamBind(ncclParamHandle_t *handle, const char *key);
ncclResult_t ncclParamGetI8(ncclParamHandle_t handle, int8_t *value);
ncclResult_t ncclParamGetI16(ncclParamHandle_t handle, int16_t *value);
ncclResult_t ncclParamGetI32(ncclParamHandle_t handle, int32_t *value);
ncclResult_t ncclParamGetI64(ncclParamHandle_t handle, int64_t *value);
ncclResult_t ncclParamGetU8(ncclParamHandle_t handle, uint8_t *value);
ncclResult_t ncclParamGetU16(ncclParamHandle_t handle, uint16_t *value);
ncclResult_t ncclParamGetU32(ncclParamHandle_t handle, uint32_t *value);
ncclResult_t ncclParamGetU64(ncclParamHandle_t handle, uint64_t *value);
ncclResult_t ncclParamGetStr(ncclParamHandle_t handle, const char **value);
ncclResult_t ncclParamGet(ncclParamHandle_t handle, void *value, int capacity, int *length);
ncclResult_t ncclParamGetParameter(const char *key, const char **value, int *length);
ncclResult_t ncclParamGetAllParameterKeys(const char ***keys, int *count);
void ncclParamDumpAll(void);

#ifdef __cplusplus
}
#endif

#endif
