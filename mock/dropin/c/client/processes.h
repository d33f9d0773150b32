/* What /proc says of a process. */
#ifndef ALLCHECK_PROCESSES_H
#define ALLCHECK_PROCESSES_H

#include <stdbool.h>
#include <stdio.h>

#include "../attributes.h"

/* No walk through a process's ancestors goes further. */
#define MAX_LINEAGE 32

/* Opens one of the process's files for reading, or returns NULL. */
HIDDEN FILE *open_process_file(int pid, const char *name);

/* Returns whether an entry of the process's "cmdline" or "environ" starts with so many bytes of the text. Its final 0 may be among them. */
HIDDEN bool process_has_entry(int pid, const char *name, const char *text, size_t length);

/* Returns 0 if the process has no parent, or that cannot be read. */
HIDDEN int parent_of(int pid);

#endif
