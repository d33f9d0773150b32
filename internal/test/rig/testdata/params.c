/* Usage: params LIBRARY
 *
 * Reads NCCL's parameters in every way, under many settings, tries configs of encryption, and prints all that it gets. It needs no GPU. */
#include <dlfcn.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CALL(name) ((__typeof__(name) *)dlsym(library, #name))
#define SHOW(call) printf("=> %s: %d\n", #call, (int)(call))

static void *library;

static const char *const settings[] = {
    "1", "0", "t", "False", " true", "2", "", "warn", " Info ", "ATTN", "VERSION", "ABORT", "TRACE", "ALL", "^ALL", "^", "^warn,INFO", "NONE",
    "WARN,,INFO,", "WARN,bogus", "VERSION,WARN,ATTN,INFO,ABORT,TRACE", "init, coll ,P2P", "SHM,NET,GRAPH,TUNING,ENV", "ALLOC,CALL,NVLS,REG,RAS",
    "ALLOC_HOST,PROXY,BOOTSTRAP,PROFILE,DESTROY", "^NET", "^bogus", "^bogus,ENV,WARN", "DIAG",
    " auto ", "-1", "-2", "+3", "010", "0x10", " 7", "7 ", "8", "16", "129", "256", "65536", "99999999999",
};

static int compare_keys(const void *a, const void *b) { return strcmp(*(const char *const *)a, *(const char *const *)b); }

/* NCCL's own order is that of a hash table. */
static int list_keys(char *keys[], int room) {
    const char **table;
    int count = 0;
    SHOW(CALL(ncclParamGetAllParameterKeys)(&table, &count));
    if (count > room) abort();
    for (int i = 0; i < count; i++) keys[i] = strdup(table[i]);
    qsort(keys, (size_t)count, sizeof *keys, compare_keys);
    for (int i = 0; i < count; i++) printf("=> listed: %s\n", keys[i]);
    return count;
}

#define SHOW_TYPED(suffix, type) \
    do { \
        type value = 0; \
        int result = CALL(ncclParamGet##suffix)(handle, &value); \
        printf(" " #suffix " %d %llx", result, (unsigned long long)value); \
    } while (0)

static void show(const char *key) {
    ncclParamHandle_t handle = NULL;
    const char *text = "untouched";
    int length = -1;
    int result = CALL(ncclParamGetParameter)(key, &text, &length);
    printf("=> %s as \"%s\": %d \"%s\" %d", key, getenv(key) != NULL ? getenv(key) : "unset", result, text != NULL ? text : "NULL", length);
    printf(" bind %d", CALL(ncclParamBind)(&handle, key));
    SHOW_TYPED(I8, int8_t);
    SHOW_TYPED(I16, int16_t);
    SHOW_TYPED(I32, int32_t);
    SHOW_TYPED(I64, int64_t);
    SHOW_TYPED(U8, uint8_t);
    SHOW_TYPED(U16, uint16_t);
    SHOW_TYPED(U32, uint32_t);
    SHOW_TYPED(U64, uint64_t);
    text = "untouched";
    result = CALL(ncclParamGetStr)(handle, &text);
    printf(" text %d \"%s\"", result, text);
    for (int capacity = 0; capacity <= 8; capacity = 2 * capacity + (capacity == 0)) {
        unsigned long long bytes = 0;
        length = -1;
        result = CALL(ncclParamGet)(handle, &bytes, capacity, &length);
        printf(" raw %d %d %llx", result, length, bytes);
    }
    puts("");
}

static void pass_nulls(void) {
    ncclParamHandle_t handle;
    const char *text, **table;
    int length;
    SHOW(CALL(ncclParamBind)(NULL, "NCCL_DEBUG"));
    SHOW(CALL(ncclParamBind)(&handle, NULL));
    SHOW(CALL(ncclParamBind)(&handle, "NCCL_DEBUG_SUBSYS"));
    SHOW(CALL(ncclParamGetU64)(handle, NULL));
    SHOW(CALL(ncclParamGetStr)(handle, NULL));
    SHOW(CALL(ncclParamGet)(handle, NULL, 8, &length));
    SHOW(CALL(ncclParamGet)(handle, &text, 8, NULL));
    SHOW(CALL(ncclParamGetParameter)(NULL, &text, &length));
    SHOW(CALL(ncclParamGetParameter)("NCCL_DEBUG", NULL, &length));
    SHOW(CALL(ncclParamGetParameter)("NCCL_DEBUG", &text, NULL));
    SHOW(CALL(ncclParamGetAllParameterKeys)(NULL, &length));
    SHOW(CALL(ncclParamGetAllParameterKeys)(&table, NULL));
}

static void encrypt(size_t size, unsigned magic, int mode, const char *key) {
    ncclEncryptionConfig_t config = {.size = size, .magic = magic, .version = NCCL_VERSION_CODE, .mode = mode, .psk = key};
    printf("=> encryption %zu %x %d \"%s\": %d\n", size, magic, mode, key != NULL ? key : "NULL", CALL(ncclSetEncryption)(&config));
}

static void try_encryption(void) {
    const char *long_enough = "0123456789abcdef0123456789abcdef";
    const char *keys[] = {NULL, "", long_enough + 1, long_enough};
    const size_t sizes[] = {0, 16, 20, sizeof(ncclEncryptionConfig_t), 4096};
    for (size_t size = 0; size < COUNT(sizes); size++)
        for (int mode = -1; mode <= 2; mode++)
            for (size_t key = 0; key < COUNT(keys); key++) encrypt(sizes[size], NCCL_API_MAGIC, mode, keys[key]);
    encrypt(sizeof(ncclEncryptionConfig_t), 0, NCCL_ENCRYPTION_MODE_NONE, NULL);
    SHOW(CALL(ncclSetEncryption)(NULL));
}

int main(int argc, char **argv) {
    library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (library == NULL) return 1;
    /* NCCL sets its log up at its first message, which must not find NCCL_DEBUG_FILE set. */
    show("NCCL_ALGO");
    show("nccl_debug");
    pass_nulls();
    try_encryption();

    char *keys[32];
    for (int i = list_keys(keys, COUNT(keys)); i > 0; i--) free(keys[i - 1]);
    setenv("NCCL_PARAM_DUMP_ALL", "1", 1);
    int count = list_keys(keys, COUNT(keys));
    for (int key = 0; key < count; key++) {
        show(keys[key]);
        for (size_t setting = 0; setting < COUNT(settings); setting++) {
            setenv(keys[key], settings[setting], 1);
            show(keys[key]);
        }
        unsetenv(keys[key]);
        free(keys[key]);
    }

    setenv("NCCL_DEBUG_LEVELS", "warn", 1);
    CALL(ncclParamDumpAll)();
    ((void (*)(void))dlsym(library, "ncclResetDebugInit"))();
    puts("=> done");
    return 0;
}
