#define _GNU_SOURCE
#include "load.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The linker puts this at the start of the library. */
extern const ElfW(Ehdr) __ehdr_start HIDDEN;

dlopen_function *next_dlopen(void) { return (dlopen_function *)dlsym(RTLD_NEXT, "dlopen"); }

struct known_path {
    const struct known_path *next;
    char text[PATH_MAX];
};

/* The list only grows, and takes no lock, since a dlopen may come from a constructor or the child of a fork. */
static const struct known_path *known_paths;

const char *path_of(const char *library) {
    const struct known_path *first = __atomic_load_n(&known_paths, __ATOMIC_ACQUIRE);
    for (const struct known_path *known = first; known != NULL; known = known->next)
        if (strcmp(basename(known->text), library) == 0) return known->text;

    Dl_info self;
    if (dladdr(&__ehdr_start, &self) == 0) return NULL;
    struct known_path *added = malloc(sizeof *added);
    if (added == NULL) return NULL;
    int folder_length = (int)(basename(self.dli_fname) - self.dli_fname);
    snprintf(added->text, sizeof added->text, "%.*s%s", folder_length, self.dli_fname, library);
    added->next = first;
    while (!__atomic_compare_exchange_n(&known_paths, &added->next, added, false, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE)) continue;
    return added->text;
}

/* The whole file of a library that has nothing but a name, and a need for another library. */
struct alias {
    ElfW(Ehdr) header;
    ElfW(Phdr) whole, dynamic, stack;
    ElfW(Dyn) entries[7];
    ElfW(Sym) no_symbol;
    struct alias_strings {
        char empty[1], name[NAME_MAX + 1], needed[PATH_MAX];
    } strings;
};

static ElfW(Phdr) segment(ElfW(Word) type, size_t offset, size_t size, size_t alignment) {
    return (ElfW(Phdr)){.p_type = type, .p_flags = PF_R | PF_W, .p_offset = offset, .p_vaddr = offset, .p_filesz = size, .p_memsz = size, .p_align = alignment};
}

static void fill_alias(struct alias *alias, const char *name, const char *needed) {
    *alias = (struct alias){
        .header = __ehdr_start,
        .whole = segment(PT_LOAD, 0, sizeof *alias, (size_t)getpagesize()),
        .dynamic = segment(PT_DYNAMIC, offsetof(struct alias, entries), sizeof alias->entries, sizeof(void *)),
        .stack = segment(PT_GNU_STACK, 0, 0, 0), /* without it, the loader would make the stacks executable */
        .entries = {
            {DT_SONAME, {offsetof(struct alias_strings, name)}},
            {DT_NEEDED, {offsetof(struct alias_strings, needed)}},
            {DT_STRTAB, {offsetof(struct alias, strings)}},
            {DT_STRSZ, {sizeof alias->strings}},
            {DT_SYMTAB, {offsetof(struct alias, no_symbol)}},
            {DT_SYMENT, {sizeof alias->no_symbol}},
            {DT_NULL, {0}},
        },
    };
    alias->header.e_phoff = offsetof(struct alias, whole);
    alias->header.e_phnum = 3;
    alias->header.e_entry = 0;
    alias->header.e_shoff = 0;
    alias->header.e_shnum = 0;
    alias->header.e_shstrndx = 0;
    snprintf(alias->strings.name, sizeof alias->strings.name, "%s", name);
    snprintf(alias->strings.needed, sizeof alias->strings.needed, "%s", needed);
}

/* The file's descriptor stays open, since the loader would take a later file with the same number for this one. */
static void load_alias(const char *name, const char *needed) {
    int file = memfd_create(name, MFD_CLOEXEC);
    if (file < 0) return;
    struct alias alias;
    fill_alias(&alias, name, needed);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    bool is_loaded = write(file, &alias, sizeof alias) == sizeof alias && next_dlopen()(path, RTLD_LAZY) != NULL;
    if (!is_loaded) close(file);
}

void load_as(const char *library, const char *name) {
    const char *path = path_of(library);
    if (path == NULL) return;
    if (strcmp(name, library) == 0)
        next_dlopen()(path, RTLD_LAZY);
    else if (next_dlopen()(name, RTLD_LAZY | RTLD_NOLOAD) == NULL)
        load_alias(name, path);
}
