/* Every function of the real library, so that a program which only links one still starts. Each refuses, unless another file defines it. */
#include "../stubs.h"
#include "refusal.h"

STUB_REFUSAL int refuse_function(const char *function) { return nccl_refuse(STUB_CALLER, function); }

#define FUNCTION(name) STUB(name, refuse_function)
/* A profiler defines ncclName for itself, and reaches the library's as pncclName. */
#define PROFILING_NAME(name) SECOND_NAME(p##name, name)
#include "exports.h"

/* RCCL has only ncclAllToAll, and a client tells the two libraries' names apart by which one is there. */
#ifdef RCCL
__asm__(".hidden ncclAlltoAll");
#endif
