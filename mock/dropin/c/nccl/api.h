/* libnccl.so.2, and with RCCL defined librccl.so.1. This header has NCCL's own declarations, and the client's. */
#ifndef ALLCHECK_NCCL_API_H
#define ALLCHECK_NCCL_API_H

#include "../client/client.h"
#include "../vendor.h"

#ifdef VENDOR_HEADERS
#include <nccl.h>
#else
#include "../include/cuda_runtime.h"
#include "../include/nccl.h"
#endif

#endif
