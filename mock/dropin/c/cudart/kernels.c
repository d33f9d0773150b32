/* Kernels, which the mock never runs. */
#include "refusal.h"

#define NO_KERNELS "it runs no kernels, so do the same work on the host when testing"

/* nvcc's code announces its kernels at start-up, whether or not it launches any. */
static void *module;
void **__cudaRegisterFatBinary(void) { return &module; }
char __cudaInitModule(void) { return 1; }
void __cudaRegisterFatBinaryEnd(void) {}
void __cudaRegisterFunction(void) {}
void __cudaRegisterVar(void) {}
void __cudaRegisterHostVar(void) {}
void __cudaRegisterUnifiedTable(void) {}
void __cudaUnregisterFatBinary(void) {}

int __cudaRegisterManagedVar(void) { return runtime_refuse(__builtin_return_address(0), "a __managed__ variable", "use cudaMallocManaged"); }

/* This is what <<<...>>> calls first, and its failure skips the launch. */
int __cudaPushCallConfiguration(void) { return runtime_refuse(__builtin_return_address(0), "a kernel launch", NO_KERNELS); }
