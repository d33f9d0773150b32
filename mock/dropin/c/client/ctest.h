/* Names a test of ctest's. ctest does not tell a test its name, so the test goes by its command. */
#ifndef ALLCHECK_CTEST_H
#define ALLCHECK_CTEST_H

#include <stdbool.h>
#include <stddef.h>

#include "../attributes.h"

/* If ctest started this process or one of its ancestors, writes that one's command, as in "train_test --ranks 2", and returns true.
 * A ctest that has itself started "allcheck mock" is none of the program's. */
HIDDEN bool ctest_command(char *name, size_t size);

#endif
