/* The driver's streams and events. Include cuda.h for them. */
#ifndef ALLCHECK_DRIVER_STREAMS_H
#define ALLCHECK_DRIVER_STREAMS_H

enum { CU_STREAM_DEFAULT = 0, CU_STREAM_NON_BLOCKING = 1 };

#endif
