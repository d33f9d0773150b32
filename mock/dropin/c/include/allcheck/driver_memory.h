/* The driver's memory, copies and fills. Include cuda.h for them. */
#ifndef ALLCHECK_DRIVER_MEMORY_H
#define ALLCHECK_DRIVER_MEMORY_H

typedef unsigned long long CUdeviceptr;

#endif
