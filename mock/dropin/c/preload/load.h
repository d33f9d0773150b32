/* Loads the mock's libraries, which lie beside this one. */
#ifndef ALLCHECK_PRELOAD_LOAD_H
#define ALLCHECK_PRELOAD_LOAD_H

#include "../attributes.h"

typedef void *dlopen_function(const char *path, int flags);

/* The dlopen that the program would have called without this library. */
HIDDEN dlopen_function *next_dlopen(void);

/* Returns the path of one of the mock's libraries, which lasts as long as the process, or NULL. */
HIDDEN const char *path_of(const char *library);

/* Loads one of the mock's libraries for good, such that the loader takes it for any later library that needs the name. */
HIDDEN void load_as(const char *library, const char *name);

#endif
