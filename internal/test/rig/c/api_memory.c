/* The rig's NCCL API: memory. The program's buffers are the drop-in's, so these calls go to it alone. */
#include "api.h"

EXPORT ncclResult_t ncclMemAlloc(void **pointer, size_t size) { return from_dropin(dropin.ncclMemAlloc(pointer, size)); }

EXPORT ncclResult_t ncclMemFree(void *pointer) { return from_dropin(dropin.ncclMemFree(pointer)); }

EXPORT ncclResult_t ncclCommRegister(const ncclComm_t comm, void *buffer, size_t size, void **handle) {
    return from_dropin(dropin.ncclCommRegister(pair_of(comm)->dropin, buffer, size, handle));
}

EXPORT ncclResult_t ncclCommDeregister(const ncclComm_t comm, void *handle) {
    return from_dropin(dropin.ncclCommDeregister(pair_of(comm)->dropin, handle));
}
