/* Holds every signature, constant and layout in abi.h against the vendors' headers. It only has to compile:
 * once with HIP defined and once without, since the two vendors' headers cannot share a file. */
#ifdef HIP
#include <hip/hip_runtime_api.h>
#else
#include <cuda.h>
#include <nccl.h>
#endif

#include "../abi.h"

#define EQUAL(a, b) _Static_assert((a) == (b), #a " is not " #b);
#define IS_INT(type) EQUAL(sizeof(type), sizeof(int))
#define HAS_TYPE(name, result, parameters) _Static_assert(__builtin_types_compatible_p(__typeof__(&name), result(*) parameters), #name);
#define CHECK_FUNCTION(result, name, parameters, arguments) HAS_TYPE(name, result, parameters)
#define CHECK_CONSTANT(name, value, theirs) EQUAL(theirs, value)

#ifdef HIP
#define CHECK_PAIR(name, cuda, parameters, hip, hip_parameters, arguments) HAS_TYPE(hip, hipError_t, hip_parameters)
#define CHECK_CONSTANTS(name, value, cuda, hip) EQUAL(hip, value)
HIP_FUNCTIONS(CHECK_FUNCTION)
HIP_CONSTANTS(CHECK_CONSTANT)
IS_INT(hipError_t) IS_INT(hipDevice_t) IS_INT(hipMemcpyKind) IS_INT(hipStreamCaptureMode)
EQUAL(sizeof(hipUUID), 16)
#else
#define CHECK_PAIR(name, cuda, parameters, hip, hip_parameters, arguments) HAS_TYPE(cuda, CUresult, parameters)
#define CHECK_CONSTANTS(name, value, cuda, hip) EQUAL(cuda, value)
CUDA_FUNCTIONS(CHECK_FUNCTION)
CUDA_CONSTANTS(CHECK_CONSTANT)
IS_INT(CUresult) IS_INT(CUdevice) IS_INT(CUdevice_attribute) IS_INT(CUstreamCaptureMode)
EQUAL(sizeof(CUuuid), 16)
EQUAL(sizeof(CUdeviceptr), sizeof(void *))

/* An older release lacks these, which the binding allows for. */
#if NCCL_VERSION_CODE < 22700
typedef struct ncclWindow *ncclWindow_t;
ncclResult_t ncclCommShrink NCCL_SHRINK, ncclCommWindowRegister NCCL_WINDOW_REGISTER, ncclCommWindowDeregister(ncclComm_t, ncclWindow_t);
#define NCCL_WIN_COLL_SYMMETRIC 1
#endif
#if NCCL_VERSION_CODE < 22800
ncclResult_t ncclAlltoAll NCCL_UNROOTED, ncclGather NCCL_ROOTED, ncclScatter NCCL_ROOTED;
#define ncclTimeout 8
#else
EQUAL(NCCL_API_MAGIC, AC_NCCL_MAGIC)
#endif

NCCL_FUNCTIONS(CHECK_FUNCTION)
NCCL_CONSTANTS(CHECK_CONSTANT)
IS_INT(ncclResult_t) IS_INT(ncclDataType_t) IS_INT(ncclRedOp_t) IS_INT(ncclScalarResidence_t)
EQUAL(sizeof(ncclUniqueId), 128)
EQUAL(NCCL_VERSION(2, 18, 0), 21800)
EQUAL(NCCL_VERSION(2, 8, 4), 2804)

#define SAME_FIELD(field) \
    EQUAL(offsetof(struct nccl_config, field), offsetof(ncclConfig_t, field)) \
    EQUAL(sizeof(((struct nccl_config *)0)->field), sizeof(((ncclConfig_t *)0)->field))
SAME_FIELD(size) SAME_FIELD(magic) SAME_FIELD(version) SAME_FIELD(blocking) SAME_FIELD(cgaClusterSize)
SAME_FIELD(minCTAs) SAME_FIELD(maxCTAs) SAME_FIELD(netName) SAME_FIELD(splitShare)

/* The test passes in what package ccl numbers as NCCL does. */
CCL_CONSTANTS
#endif

GPU_FUNCTIONS(CHECK_PAIR)
GPU_CONSTANTS(CHECK_CONSTANTS)
