#define _GNU_SOURCE
#include "needs.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../client/originals.h"
#include "load.h"

/* PyTorch brings about 40 libraries. An original that lies beyond these limits is loaded, and then reported. */
#define MAX_NAMES 1024
#define MAX_DEPTH 16

/* A file on the way from the executable to a library that is to be loaded. */
struct library {
    const struct elf_file *file;
    const char *path;
    const struct library *needed_by;
    int depth;
};

/* The names that have led to a file. As for the loader, the first file of each name counts. */
struct found_names {
    char *names[MAX_NAMES];
    int count;
};

static bool was_found(const struct found_names *found, const char *name) {
    for (int i = 0; i < found->count; i++)
        if (strcmp(found->names[i], name) == 0) return true;
    return false;
}

static bool add_name(struct found_names *found, const char *name) {
    char *copy = found->count < MAX_NAMES ? strdup(name) : NULL;
    if (copy == NULL) return false;
    found->names[found->count++] = copy;
    return true;
}

/* The length of the $ORIGIN with which the folder begins, or 0. */
static int origin_length(const char *folder) {
    if (strncmp(folder, "$ORIGIN", strlen("$ORIGIN")) == 0) return strlen("$ORIGIN");
    if (strncmp(folder, "${ORIGIN}", strlen("${ORIGIN}")) == 0) return strlen("${ORIGIN}");
    return 0;
}

/* Returns the path, to be freed, of a name in one folder of a library's search path, or NULL. The folder's text is not terminated. */
static char *path_within(const struct library *library, const char *folder, int length, const char *name) {
    int skipped = origin_length(folder);
    int own_folder_length = skipped > 0 ? (int)(basename(library->path) - library->path) - 1 : 0;
    char *path;
    if (asprintf(&path, "%.*s%.*s/%s", own_folder_length, library->path, length - skipped, folder + skipped, name) < 0) return NULL;
    return path;
}

/* Opens the first file of that name in the library's DT_RPATH or DT_RUNPATH, and returns its path, to be freed, or NULL. */
static char *search(const struct library *library, long tag, const char *name, struct elf_file *file) {
    const char *folder = elf_text(library->file, tag, 0);
    while (folder != NULL && folder[0] != 0) {
        int length = (int)strcspn(folder, ":");
        char *path = path_within(library, folder, length, name);
        if (path != NULL && elf_open(file, path)) return path;
        free(path);
        folder += length + (folder[length] == ':');
    }
    return NULL;
}

/* Like search, and by the loader's rule: a RUNPATH serves its own library alone, and an RPATH also all that it brings in. */
static char *find_need(const struct library *library, const char *name, struct elf_file *file) {
    if (strchr(name, '/') != NULL) return elf_open(file, name) ? strdup(name) : NULL;
    if (elf_text(library->file, DT_RUNPATH, 0) != NULL) return search(library, DT_RUNPATH, name, file);
    for (const struct library *owner = library; owner != NULL; owner = owner->needed_by) {
        char *path = search(owner, DT_RPATH, name, file);
        if (path != NULL) return path;
    }
    return NULL;
}

static void replace_all(const struct library *library, struct found_names *found);

static void replace_one(const struct library *library, const char *name, struct found_names *found) {
    if (was_found(found, name)) return;
    struct elf_file file;
    char *path = find_need(library, name, &file);
    if (path == NULL) return;
    if (add_name(found, name)) {
        struct original original = identify_original(&file, path);
        if (original.stand_in != NULL)
            load_as(original.stand_in, name);
        else if (library->depth < MAX_DEPTH)
            replace_all(&(struct library){.file = &file, .path = path, .needed_by = library, .depth = library->depth + 1}, found);
    }
    elf_close(&file);
    free(path);
}

static void replace_all(const struct library *library, struct found_names *found) {
    for (size_t i = 0; elf_text(library->file, DT_NEEDED, i) != NULL; i++) replace_one(library, elf_text(library->file, DT_NEEDED, i), found);
}

static void replace_wanted(const struct library *asker, const char *wanted) {
    struct found_names *found = calloc(1, sizeof *found);
    if (found == NULL) return;
    replace_one(asker, wanted, found);
    for (int i = 0; i < found->count; i++) free(found->names[i]);
    free(found);
}

static void replace_for_caller(const struct library *program, const char *wanted, const void *caller) {
    Dl_info code;
    struct elf_file file;
    bool is_library = dladdr(caller, &code) != 0 && strchr(code.dli_fname, '/') != NULL && elf_open(&file, code.dli_fname);
    if (!is_library) {
        replace_wanted(program, wanted);
        return;
    }
    replace_wanted(&(struct library){.file = &file, .path = code.dli_fname, .needed_by = program}, wanted);
    elf_close(&file);
}

void replace_needs(const char *wanted, const void *caller) {
    char *path = realpath("/proc/self/exe", NULL);
    struct elf_file file;
    if (path != NULL && elf_open(&file, path)) {
        replace_for_caller(&(struct library){.file = &file, .path = path}, wanted, caller);
        elf_close(&file);
    }
    free(path);
}
