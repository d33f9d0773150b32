/* Asks a program's own copy of GoogleTest which test it is running. */
#ifndef ALLCHECK_GOOGLETEST_H
#define ALLCHECK_GOOGLETEST_H

#include <stdbool.h>
#include <stddef.h>

#include "../attributes.h"

/* Returns whether the program has a GoogleTest that can be asked: a shared library, or part of an executable that is not stripped.
 * Call it once, before googletest_name. */
HIDDEN bool googletest_find(void);

/* Writes the name, as in "Nccl.Sum", and returns true, from the making of a test's fixture to its end. Any thread may call it. */
HIDDEN bool googletest_name(char *name, size_t size);

/* Returns whether this process is the child of a death test, in either style. */
HIDDEN bool googletest_is_in_death_test(void);

#endif
