#define _GNU_SOURCE
#include "originals.h"

#include <stdlib.h>
#include <string.h>

/* The smallest original, CUDA's runtime, has about 500 KiB of code. */
#define LEAST_CODE_SIZE (256 << 10)
/* auditwheel turns libnccl.so.2 into libnccl-0123abcd.so.2, and PyTorch's scripts into libnccl.0123abcd.so.2. */
#define HASH_LENGTH 8

struct family {
    const char *stem;
    /* What follows ".so", or NULL for any release. */
    const char *release;
    const char *stand_in;
};

/* The first match counts. */
static const struct family families[] = {
    {"libnccl", NULL, "libnccl.so.2"},
    {"librccl", NULL, "librccl.so.1"},
    {"libcudart", ".12", "libcudart.so.12"},
    {"libcudart", ".13", "libcudart.so.13"},
    {"libcudart", NULL, NULL},
    {"libcuda", NULL, "libcuda.so.1"},
    {"libnvidia-ml", NULL, "libnvidia-ml.so.1"},
    {"libamdhip64", NULL, "libamdhip64.so.6"},
};

/* Returns what follows the prefix, or NULL if the text does not begin with it. */
static const char *after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static const char *skip_hashes(const char *text) {
    while ((text[0] == '-' || text[0] == '.') && strspn(text + 1, "0123456789abcdef") == HASH_LENGTH) text += 1 + HASH_LENGTH;
    return text;
}

static bool is_of_family(const char *name, const struct family *family) {
    const char *rest = after(name, family->stem);
    const char *release = rest != NULL ? after(skip_hashes(rest), ".so") : NULL;
    return release != NULL && (family->release == NULL || after(release, family->release) != NULL);
}

static const struct family *family_of(const char *name) {
    for (size_t i = 0; i < sizeof families / sizeof families[0]; i++)
        if (is_of_family(name, &families[i])) return &families[i];
    return NULL;
}

static bool is_the_mocks(const struct elf_file *file) {
    for (size_t i = 0; elf_text(file, DT_NEEDED, i) != NULL; i++)
        if (strcmp(elf_text(file, DT_NEEDED, i), CLIENT_LIBRARY) == 0) return true;
    return false;
}

static bool is_kept(const struct elf_file *file) {
    const char *path = getenv(KEEP_VARIABLE);
    struct stat kept;
    return path != NULL && stat(path, &kept) == 0 && kept.st_dev == file->device && kept.st_ino == file->inode;
}

static bool is_in_python_package(const char *path) { return strstr(path, "/site-packages/") || strstr(path, "/dist-packages/"); }

struct original identify_original(const struct elf_file *file, const char *path) {
    const char *soname = elf_text(file, DT_SONAME, 0);
    const struct family *family = family_of(soname != NULL ? soname : basename(path));
    if (family == NULL || is_the_mocks(file) || is_kept(file)) return (struct original){.is_original = false};
    bool is_wrapper = !is_in_python_package(path) && elf_code_size(file) < LEAST_CODE_SIZE;
    if (is_wrapper) return (struct original){.is_original = false};
    return (struct original){.is_original = true, .stand_in = family->stand_in};
}

struct visitor {
    void (*visit)(const char *path, struct original original);
};

/* A callback of dl_iterate_phdr. It reads only the files whose names are in question, so that most processes read none. */
static int visit_if_original(struct dl_phdr_info *library, size_t size UNUSED, void *state) {
    const struct visitor *visitor = state;
    const char *path = library->dlpi_name;
    struct elf_file file;
    if (family_of(basename(path)) == NULL || !elf_open(&file, path)) return 0;
    struct original original = identify_original(&file, path);
    elf_close(&file);
    if (original.is_original) visitor->visit(path, original);
    return 0;
}

void visit_loaded_originals(void (*visit)(const char *path, struct original original)) {
    dl_iterate_phdr(visit_if_original, &(struct visitor){visit});
}
