/* A rank's state, and the arguments of the line that it is running. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "replay.h"

void *library;
int rank, ranks;
ncclComm_t comms[COMMS];
char *device_memory;
cudaStream_t stream;

const char *line;
int line_number, answer;

void fail(const char *reason) {
    fprintf(stderr, "rank %d, line %d: %s\n", rank, line_number, reason);
    _exit(1);
}

void *function(const char *name) {
    void *address = dlsym(library, name);
    if (address == NULL) fail(dlerror());
    return address;
}

bool is(const char *name) { return strcspn(line, " \n") == strlen(name) && strncmp(line, name, strlen(name)) == 0; }

const char *find(const char *key) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, " %s=", key);
    const char *found = strstr(line, pattern);
    return found != NULL ? found + strlen(pattern) : NULL;
}

bool has(const char *key, const char *word) { return find(key) != NULL && strncmp(find(key), word, strlen(word)) == 0; }

int number(const char *key, int fallback) {
    if (has(key, "rank")) return rank + 1;
    return find(key) != NULL ? atoi(find(key)) : fallback;
}

void *unless_null(const char *key, void *pointer) { return has(key, "null") ? NULL : pointer; }

ncclComm_t comm(void) { return unless_null("comm", comms[number("comm", 0)]); }

void set_fields(void *config, const struct field *fields) {
    for (const struct field *field = fields; field->name != NULL; field++) {
        int *value = (int *)((char *)config + field->offset);
        *value = number(field->name, *value);
    }
}
