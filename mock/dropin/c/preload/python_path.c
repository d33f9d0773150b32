/* Puts the mock's modules first on PYTHONPATH again as Python starts, since scripts often set that variable afresh. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../protocol.h"

/* It is null in any other process. A shell may have a setenv of its own, which cannot be called so early. */
extern void Py_Initialize(void) __attribute__((weak));

__attribute__((constructor)) static void restore_python_path(void) {
    const char *folder = getenv(PYTHON_VARIABLE);
    if (Py_Initialize == NULL || folder == NULL) return;
    const char *given = getenv("PYTHONPATH");
    char *entries = given != NULL && *given != '\0' ? strdup(given) : NULL;
    char *path = NULL;
    size_t size;
    FILE *out = open_memstream(&path, &size);
    if (out != NULL) {
        fputs(folder, out);
        for (char *rest = entries; rest != NULL;) {
            const char *entry = strsep(&rest, ":");
            if (strcmp(entry, folder) != 0) fprintf(out, ":%s", entry);
        }
        if (fclose(out) == 0) setenv("PYTHONPATH", path, 1);
    }
    free(path);
    free(entries);
}
