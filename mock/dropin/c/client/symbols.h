/* The symbols of loaded files, those that they do not export included. */
#ifndef ALLCHECK_SYMBOLS_H
#define ALLCHECK_SYMBOLS_H

#include <stdbool.h>
#include <stdint.h>

#include "../attributes.h"

/* Returns the address of a symbol that some loaded file exports, or NULL. It leaves no error for the program's dlerror. */
HIDDEN void *find_symbol(const char *name);

/* Is given a function's mangled name, which lasts only for the call, and its address in memory. It returns true to end the visit. */
typedef bool function_visitor(const char *symbol, uintptr_t address, void *state);

/* Visits the functions that the file which holds the address defines. NULL stands for the executable.
 * A stripped file has only those that it exports, and one that cannot be read has none. */
HIDDEN void visit_functions(const void *address, function_visitor *visit, void *state);

#endif
