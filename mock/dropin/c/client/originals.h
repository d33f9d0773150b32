/* Recognizes an original: a vendor's own NCCL, RCCL, HIP, NVML, or CUDA runtime or driver.
 *
 * An original has such a library's name, perhaps with the hash that a wheel's packaging adds, and is not the mock's.
 * It is also either within a Python package or large. A small one elsewhere is taken for a wrapper that leads to the mock, and left alone.
 * So is the file that KEEP_VARIABLE names. */
#ifndef ALLCHECK_ORIGINALS_H
#define ALLCHECK_ORIGINALS_H

#include <stdbool.h>

#include "../attributes.h"
#include "elf_file.h"

/* For the project's own tests, which load real NCCL on purpose. */
#define KEEP_VARIABLE "_ALLCHECK_MOCK_KEEP"
#define CLIENT_LIBRARY "liballcheck-mock.so"

struct original {
    bool is_original;
    /* The name of the mock's library that can take its place. It is NULL for a release that the mock lacks. */
    const char *stand_in;
};

HIDDEN struct original identify_original(const struct elf_file *file, const char *path);

/* Visits each original that this process has loaded. The visitor must not load or unload a library. */
HIDDEN void visit_loaded_originals(void (*visit)(const char *path, struct original original));

#endif
