/* Which mock GPUs there are, which of them the process may see, and which one a thread is on. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mock.h"

static int visible[MAX_GPUS], visible_count;
static __thread int current = -1;

int acmock_gpu_count(void) {
    const char *count = getenv("_ALLCHECK_MOCK_GPUS");
    int parsed = count ? atoi(count) : 0;
    return parsed < 0 || parsed > MAX_GPUS ? 0 : parsed;
}

void acmock_uuid(int gpu, char bytes[UUID_BYTES]) {
    bytes[0] = (char)(gpu >> 8), bytes[1] = (char)gpu;
    memcpy(bytes + 2, "allcheck mock.", UUID_BYTES - 2);
}

void acmock_uuid_text(int gpu, char *text, size_t size) {
    char bytes[UUID_BYTES], whole[48] = "GPU-", *end = whole + 4;
    acmock_uuid(gpu, bytes);
    for (int i = 0; i < UUID_BYTES; i++) end += sprintf(end, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", (unsigned char)bytes[i]);
    snprintf(text, size, "%s", whole);
}

int acmock_gpu_with_uuid(const char *prefix) {
    char uuid[48];
    int found = -1;
    for (int gpu = 0; gpu < acmock_gpu_count(); gpu++) {
        acmock_uuid_text(gpu, uuid, sizeof uuid);
        if (strncmp(uuid, prefix, strlen(prefix)) != 0) continue;
        if (found >= 0) return -1;
        found = gpu;
    }
    return found;
}

void acmock_name(int gpu, char *text, size_t size) {
    bool is_odd = ASK(OP_SENSOR, NULL, gpu, SENSOR_MODEL).values[0] != 0;
    snprintf(text, size, "allcheck mock GPU%s", is_odd ? ", another model" : "");
}

static int position_of(int gpu) {
    for (int ordinal = 0; ordinal < visible_count; ordinal++)
        if (visible[ordinal] == gpu) return ordinal;
    return -1;
}

/* As in CUDA, the list holds numbers or the starts of UUIDs, and ends at the first that is wrong. */
static void list_visible(void) {
    const char *list = getenv("HIP_VISIBLE_DEVICES");
    if (list == NULL) list = getenv("CUDA_VISIBLE_DEVICES");
    for (int gpu = 0; list == NULL && gpu < acmock_gpu_count(); gpu++) visible[visible_count++] = gpu;
    char entry[64], *end;
    for (int used; list != NULL && sscanf(list, " %63[^,]%n", entry, &used) == 1; list += used + (list[used] == ',')) {
        long gpu = strtol(entry, &end, 10);
        if (end == entry) gpu = acmock_gpu_with_uuid(entry);
        if (gpu < 0 || gpu >= acmock_gpu_count() || position_of((int)gpu) >= 0) break;
        visible[visible_count++] = (int)gpu;
    }
}

int acmock_visible_count(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_visible);
    return visible_count;
}

int acmock_gpu_of(int ordinal) { return ordinal >= 0 && ordinal < acmock_visible_count() ? visible[ordinal] : -1; }

int acmock_ordinal_of(int gpu) { return acmock_visible_count() > 0 ? position_of(gpu) : -1; }

int acmock_current(void) { return current; }

void acmock_set_current(int gpu) { current = gpu; }

int acmock_current_or_first(void) { return current >= 0 ? current : acmock_gpu_of(0); }
