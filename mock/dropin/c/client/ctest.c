#define _GNU_SOURCE
#include "ctest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../protocol.h"
#include "environment.h"
#include "processes.h"

static bool is_ctest(int pid) {
    FILE *file = open_process_file(pid, "comm");
    if (file == NULL) return false;
    char name[32] = "";
    bool is_read = fgets(name, sizeof name, file) != NULL;
    fclose(file);
    return is_read && strcmp(name, "ctest\n") == 0;
}

/* Returns whether the process was started with the address of this one's hub. */
static bool is_of_program(int pid) {
    const char *address = read_variable(ADDRESS_VARIABLE);
    if (address == NULL) return false;
    char entry[256];
    snprintf(entry, sizeof entry, "%s=%s", ADDRESS_VARIABLE, address);
    return process_has_entry(pid, "environ", entry, strlen(entry) + 1);
}

/* Writes the command with spaces between its words, and without the program's folder. */
static bool read_command(int pid, char *name, size_t size) {
    FILE *file = open_process_file(pid, "cmdline");
    if (file == NULL) return false;
    char *word = NULL;
    size_t room = 0;
    name[0] = 0;
    if (getdelim(&word, &room, 0, file) > 0) snprintf(name, size, "%s", basename(word));
    while (getdelim(&word, &room, 0, file) > 0) {
        size_t length = strlen(name);
        snprintf(name + length, size - length, " %s", word);
    }
    free(word);
    fclose(file);
    return name[0] != 0;
}

bool ctest_command(char *name, size_t size) {
    int pid = getpid();
    for (int depth = 0; depth < MAX_LINEAGE && pid != 0; depth++) {
        int parent = parent_of(pid);
        if (is_ctest(parent)) return is_of_program(parent) && read_command(pid, name, size);
        pid = parent;
    }
    return false;
}
