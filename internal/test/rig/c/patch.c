/* Redirects NVIDIA's library to the fakes. Only this process's copy is changed, never the file.
 *
 * The CUDA runtime is linked into the library, so each of its functions is overwritten with a jump.
 * The C library is called through pointers, so a few of those are replaced. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "rig.h"

/* Room for a refusal of every function of the runtime, the driver and NVML. */
#define MAX_REFUSALS 2048

/* x86-64: movabs $target, %r11; jmp *%r11 */
struct __attribute__((packed)) jump {
    unsigned char load[2];
    const void *target;
    unsigned char jump[3];
};

/* x86-64: movabs $name, %rdi, and a jump to refuse. */
struct __attribute__((packed)) refusal {
    unsigned char load[2];
    const char *name;
    struct jump jump;
};

static struct jump jump_to(const void *target) {
    return (struct jump){.load = {0x49, 0xbb}, .target = target, .jump = {0x41, 0xff, 0xe3}};
}

int succeed(void) { return 0; }

static void refuse(const char *name) { fatal("NCCL called %s, which has no fake", name); }

/* Executable memory for MAX_REFUSALS of them. */
static struct refusal *refusals;

/* Returns a function that ends the process, and gives the name. */
static void *new_refusal(const char *name) {
    static int used;
    int index = __atomic_fetch_add(&used, 1, __ATOMIC_RELAXED);
    if (index >= MAX_REFUSALS) fatal("NCCL looked up more than %d functions that have no fake", MAX_REFUSALS);
    refusals[index] = (struct refusal){.load = {0x48, 0xbf}, .name = strdup(name), .jump = jump_to(refuse)};
    return &refusals[index];
}

static void *look_up(const struct fake *table, const char *name) {
    for (const struct fake *fake = table; fake->name != NULL; fake++)
        if (strcmp(fake->name, name) == 0) return fake->function;
    return NULL;
}

void *find_fake(const struct fake *table, const char *name) {
    void *function = look_up(table, name);
    return function != NULL ? function : new_refusal(name);
}

static void *find_runtime_fake(const char *name) {
    void *function = look_up(capture_fakes, name);
    return function != NULL ? function : find_fake(runtime_fakes, name);
}

static void make_writable(void *start, size_t size) {
    size_t into_page = (uintptr_t)start % PAGE_BYTES;
    if (mprotect((char *)start - into_page, into_page + size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        fatal("cannot patch %s: %s", REAL_LIBRARY, strerror(errno));
}

static void overwrite(char *place, const void *bytes, size_t size) {
    make_writable(place, size);
    memcpy(place, bytes, size);
}

/* The offsets hold only for the file that they were read from. */
static void check_unchanged(void) {
    struct stat file;
    if (stat(REAL_LIBRARY, &file) != 0 || file.st_size != REAL_LIBRARY_BYTES) fatal("%s has changed: build the rig again", REAL_LIBRARY);
}

/* Where a function of the runtime, or the pointer to an imported one, lies in the library. */
struct place {
    const char *name;
    size_t offset;
};

void patch_library(void *handle) {
    static const struct place runtime[] = {RUNTIME_FUNCTIONS};
    static const struct place imports[] = {IMPORT_SLOTS};

    check_unchanged();
    struct link_map *library;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &library) != 0) fatal("%s", dlerror());
    char *base = (char *)library->l_addr;

    refusals = reserve_pages(MAX_REFUSALS * sizeof *refusals);
    make_writable(refusals, MAX_REFUSALS * sizeof *refusals);

    for (size_t i = 0; i < sizeof runtime / sizeof *runtime; i++) {
        struct jump jump = jump_to(find_runtime_fake(runtime[i].name));
        overwrite(base + runtime[i].offset, &jump, sizeof jump);
    }
    for (size_t i = 0; i < sizeof imports / sizeof *imports; i++) {
        void *function = look_up(libc_fakes, imports[i].name);
        if (function != NULL) overwrite(base + imports[i].offset, &function, sizeof function);
    }
}
