/* The loaded files from which calls come. */
#ifndef ALLCHECK_CALLERS_H
#define ALLCHECK_CALLERS_H

#include <stdint.h>

#include "../attributes.h"

/* The loaded file that holds an address. */
struct module {
    uintptr_t address;
    /* What loading has added to the addresses within the file. */
    uintptr_t bias;
    /* "" for the executable, and NULL for code that is in no file. */
    const char *name;
};

HIDDEN struct module module_of(uintptr_t address);

/* A path that leads to the module, which must have a name. */
HIDDEN const char *file_of(struct module module);

/* What tells where a module's caller is to be found. */
enum language {
    /* The module's own code is the program's. */
    LANGUAGE_OTHER,
    /* The module is Python itself, or one through which that calls C: ctypes, cffi, or an extension that Cython made. */
    LANGUAGE_PYTHON,
    /* The module is in Rust, and so holds the crates that bind the libraries as well as the program's own code. */
    LANGUAGE_RUST,
};

/* It may read the module's file. */
HIDDEN enum language language_of(struct module module);

/* The call by which the program has entered one of the mock's libraries. Either field is NULL if it is unknown. */
struct program_call {
    const char *function;
    const void *return_address;
};

/* Finds that call on this thread's stack, which is slow. */
HIDDEN struct program_call find_program_call(void);

#endif
