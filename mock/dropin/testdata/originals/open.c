/* Usage: open [LIBRARY...]
 * Uses the mock, opens each library, and says whose NCCL that has brought. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void *must_open(const char *name) {
    void *library = dlopen(name, RTLD_NOW);
    if (library != NULL) return library;
    puts(dlerror());
    exit(1);
}

/* A run passes only if it has done some work on the mock. */
static void use_the_mock(void) {
    void *runtime = must_open("libcudart.so.13");
    int (*allocate)(void **, size_t) = dlsym(runtime, "cudaMalloc");
    int (*release)(void *) = dlsym(runtime, "cudaFree");
    void *buffer;
    if (allocate(&buffer, 16) != 0 || release(buffer) != 0) exit(1);
}

int main(int argc, char **argv) {
    use_the_mock();
    for (int i = 1; i < argc; i++) {
        void *library = must_open(argv[i]);
        void (*print_versions)(void) = dlsym(library, "print_versions");
        int (*get_version)(int *) = dlsym(library, "ncclGetVersion");
        int version;
        if (print_versions != NULL)
            print_versions();
        else if (get_version != NULL && get_version(&version) == 0)
            puts(version == 1 ? "not the mock's" : "the mock's");
    }
    return 0;
}
