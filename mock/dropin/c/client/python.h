/* The line of a Python program that calls through ctypes, cffi or an extension that Cython made. */
#ifndef ALLCHECK_PYTHON_H
#define ALLCHECK_PYTHON_H

#include <stdbool.h>
#include <stddef.h>

#include "../attributes.h"

/* Writes this thread's innermost Python frame and the program's own next ones,
 * as in "nccl.py:40 (from train.py:88, train.py:120)", and returns whether it has any.
 * It takes the interpreter's lock through the stable ABI, as a callback would. */
HIDDEN bool python_site(char *text, size_t size);

#endif
