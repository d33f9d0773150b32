#define _GNU_SOURCE
#include "cuda_python.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include "load.h"

/* Functions of the interpreter's stable ABI. */
struct python {
    int (*is_initialized)(void);
    int (*take_lock)(void);
    void (*release_lock)(int state);
    void *(*import)(const char *name);
    void *(*get_attribute)(void *object, const char *name);
    int (*next_item)(void *dictionary, ssize_t *position, void **key, void **value);
    const char *(*text_of)(void *string, ssize_t *size);
    int (*set_pointer)(void *capsule, void *pointer);
    void (*release)(void *object);
    void (*clear_error)(void);
    bool lacks_a_symbol;
};

static void *find(struct python *python, const char *name) {
    void *symbol = dlsym(RTLD_DEFAULT, name);
    if (symbol == NULL) python->lacks_a_symbol = true;
    return symbol;
}

static struct python find_python(void) {
    struct python python = {.lacks_a_symbol = false};
    python.is_initialized = find(&python, "Py_IsInitialized");
    python.take_lock = find(&python, "PyGILState_Ensure");
    python.release_lock = find(&python, "PyGILState_Release");
    python.import = find(&python, "PyImport_ImportModule");
    python.get_attribute = find(&python, "PyObject_GetAttrString");
    python.next_item = find(&python, "PyDict_Next");
    python.text_of = find(&python, "PyUnicode_AsUTF8AndSize");
    python.set_pointer = find(&python, "PyCapsule_SetPointer");
    python.release = find(&python, "Py_DecRef");
    python.clear_error = find(&python, "PyErr_Clear");
    return python;
}

/* Returns a reference to a module's attribute, or NULL. */
static void *import_from(const struct python *python, const char *module_name, const char *attribute) {
    void *module = python->import(module_name);
    void *value = module != NULL ? python->get_attribute(module, attribute) : NULL;
    python->clear_error();
    python->release(module);
    return value;
}

/* Opens the mock's runtime of the package's own major version, or returns NULL. */
static void *open_runtime(const struct python *python) {
    void *version = import_from(python, "cuda.bindings._version", "__version__");
    const char *text = version != NULL ? python->text_of(version, NULL) : NULL;
    char library[64];
    snprintf(library, sizeof library, "libcudart.so.%d", text != NULL ? atoi(text) : 0);
    python->release(version);
    const char *path = path_of(library);
    return path != NULL ? next_dlopen()(path, RTLD_LAZY) : NULL;
}

static void *find_variant(void *runtime, const char *function, const char *suffix) {
    char name[256];
    snprintf(name, sizeof name, "%s%s", function, suffix);
    return dlsym(runtime, name);
}

/* The package's own variable chooses the functions whose default stream is the thread's. */
static void *find_function(void *runtime, const char *function) {
    const char *setting = getenv("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM");
    if (setting == NULL || atoi(setting) == 0) return dlsym(runtime, function);
    void *variant = find_variant(runtime, function, "_ptsz");
    if (variant == NULL) variant = find_variant(runtime, function, "_ptds");
    return variant != NULL ? variant : dlsym(runtime, function);
}

/* The capsule of cudaMalloc is called "_cudaMalloc". */
static void repoint(const struct python *python, void *capsules, void *runtime) {
    ssize_t position = 0;
    void *key;
    void *capsule;
    while (python->next_item(capsules, &position, &key, &capsule)) {
        const char *name = python->text_of(key, NULL);
        bool is_of_runtime = name != NULL && strncmp(name, "_cuda", strlen("_cuda")) == 0;
        void *function = is_of_runtime ? find_function(runtime, name + 1) : NULL;
        if (function != NULL) python->set_pointer(capsule, function);
    }
}

static void replace_runtime(const struct python *python) {
    void *capsules = import_from(python, "cuda.bindings._internal.runtime", "__pyx_capi__");
    if (capsules == NULL) capsules = import_from(python, "cuda.bindings._bindings.cyruntime", "__pyx_capi__"); /* its earlier name */
    void *runtime = capsules != NULL ? open_runtime(python) : NULL;
    if (runtime != NULL) repoint(python, capsules, runtime);
    python->release(capsules);
    python->clear_error();
}

void replace_runtime_of_cuda_python(const char *path) {
    if (strstr(path, "/cuda/bindings/cyruntime.") == NULL) return;
    struct python python = find_python();
    if (python.lacks_a_symbol || !python.is_initialized()) return;
    int state = python.take_lock();
    replace_runtime(&python);
    python.release_lock(state);
}
