#include "gpus.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "environment.h"
#include "hub.h"

/* The room for "GPU-", 32 digits and 4 hyphens. */
#define UUID_TEXT 48

/* The visible GPUs, by ordinal. */
static int visible[MAX_GPUS];
static int visible_count;

int acmock_gpu_count(void) {
    const char *text = read_variable(GPUS_VARIABLE);
    int count = text != NULL ? atoi(text) : 0;
    return count >= 0 && count <= MAX_GPUS ? count : 0;
}

void acmock_uuid(int gpu, char bytes[UUID_BYTES]) {
    bytes[0] = (char)(gpu >> 8);
    bytes[1] = (char)gpu;
    memcpy(bytes + 2, "allcheck mock.", UUID_BYTES - 2);
}

void acmock_uuid_text(int gpu, char *text, size_t size) {
    char bytes[UUID_BYTES];
    acmock_uuid(gpu, bytes);
    char whole[UUID_TEXT] = "GPU";
    char *end = whole + strlen(whole);
    for (int i = 0; i < UUID_BYTES; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        end += sprintf(end, "%s%02x", starts_group ? "-" : "", (unsigned char)bytes[i]);
    }
    snprintf(text, size, "%s", whole);
}

int acmock_gpu_with_uuid(const char *prefix) {
    int found = -1;
    for (int gpu = 0; gpu < acmock_gpu_count(); gpu++) {
        char uuid[UUID_TEXT];
        acmock_uuid_text(gpu, uuid, sizeof uuid);
        if (strncmp(uuid, prefix, strlen(prefix)) != 0) continue;
        if (found >= 0) return -1;
        found = gpu;
    }
    return found;
}

void acmock_name(int gpu, char *text, size_t size) {
    int64_t model = ASK(read_sensor, NULL, .gpu = gpu, .sensor = SENSOR_MODEL).result.reading.value;
    snprintf(text, size, "allcheck mock GPU%s", model != 0 ? ", another model" : "");
}

static int position_of(int gpu) {
    for (int ordinal = 0; ordinal < visible_count; ordinal++)
        if (visible[ordinal] == gpu) return ordinal;
    return -1;
}

/* Returns the GPU that a number or the start of a UUID names, or -1. */
static int parse_gpu(const char *entry) {
    char *end;
    long number = strtol(entry, &end, 10);
    if (end == entry) return acmock_gpu_with_uuid(entry);
    return number >= 0 && number < acmock_gpu_count() ? (int)number : -1;
}

/* As in CUDA, the list ends at the first entry that is wrong or repeated. */
static void parse_visible(const char *list) {
    char entry[64];
    int length;
    while (sscanf(list, " %63[^,]%n", entry, &length) == 1) {
        int gpu = parse_gpu(entry);
        if (gpu < 0 || position_of(gpu) >= 0) return;
        visible[visible_count++] = gpu;
        list += length;
        if (*list == ',') list++;
    }
}

static void list_visible(void) {
    const char *list = read_variable("HIP_VISIBLE_DEVICES");
    if (list == NULL) list = read_variable("CUDA_VISIBLE_DEVICES");
    if (list != NULL) {
        parse_visible(list);
        return;
    }
    visible_count = acmock_gpu_count();
    for (int gpu = 0; gpu < visible_count; gpu++) visible[gpu] = gpu;
}

int acmock_visible_count(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_visible);
    return visible_count;
}

bool acmock_has_gpus(void) { return acmock_has_hub() && acmock_visible_count() > 0; }

int acmock_gpu_of(int ordinal) { return ordinal >= 0 && ordinal < acmock_visible_count() ? visible[ordinal] : -1; }

int acmock_ordinal_of(int gpu) { return acmock_visible_count() > 0 ? position_of(gpu) : -1; }

int acmock_current(void) {
    struct context *context = acmock_context();
    return context != NULL ? context->gpu : -1;
}

int acmock_current_or_first(void) {
    int gpu = acmock_current();
    return gpu >= 0 ? gpu : acmock_gpu_of(0);
}

void acmock_set_current(int gpu) {
    struct context *primary = acmock_primary_context(gpu);
    acmock_hold_for_runtime(primary);
    acmock_replace_context(primary);
}

void acmock_start_runtime(void) {
    struct context *context = acmock_context();
    if (context == NULL) acmock_set_current(acmock_gpu_of(0));
    else if (context->is_primary) acmock_hold_for_runtime(context);
}
