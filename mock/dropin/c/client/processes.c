#include "processes.h"

#include <stdlib.h>
#include <string.h>

FILE *open_process_file(int pid, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return fopen(path, "re");
}

bool process_has_entry(int pid, const char *name, const char *text, size_t length) {
    FILE *file = open_process_file(pid, name);
    if (file == NULL) return false;
    char *entry = NULL;
    size_t room = 0;
    bool is_found = false;
    while (!is_found && getdelim(&entry, &room, 0, file) > 0) is_found = strncmp(entry, text, length) == 0;
    free(entry);
    fclose(file);
    return is_found;
}

int parent_of(int pid) {
    FILE *file = open_process_file(pid, "status");
    if (file == NULL) return 0;
    char line[128];
    int parent = 0;
    while (fgets(line, sizeof line, file) != NULL && sscanf(line, "PPid: %d", &parent) != 1) continue;
    fclose(file);
    return parent;
}
