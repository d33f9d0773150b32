/* Reading NCCL's parameters. An unknown key, a wrong type and a short buffer are how a program probes, so they are no findings. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "errors.h"
#include "registry.h"

static bool is_parameter(ncclParamHandle_t handle, const char *function, site where) {
    if (!is_given(handle, "the handle", function, where)) return false;
    for (int i = 0; i < PARAMETER_COUNT; i++)
        if (handle == &parameters[i]) return true;
    acmock_report(where, "%s: the handle did not come from ncclParamBind", function);
    return false;
}

ncclResult_t ncclParamBind(ncclParamHandle_t *handle, const char *key) {
    site where = CALLER;
    if (!is_given(handle, "the pointer for the handle", __func__, where) || !is_given(key, "the key", __func__, where)) return ncclInvalidArgument;
    const struct ncclParamHandle *parameter = parameter_find(key);
    if (parameter == NULL) return ncclInvalidArgument;
    *handle = (ncclParamHandle_t)parameter;
    return ncclSuccess;
}

static bool can_read(ncclParamHandle_t handle, const void *value, const char *function, site where) {
    return is_parameter(handle, function, where) && is_given(value, "the pointer for the value", function, where);
}

/* Numbers */

static ncclResult_t get_number(ncclParamHandle_t handle, enum parameter_type type, void *value, const char *function, site where) {
    if (!can_read(handle, value, function, where) || handle->type != type) return ncclInvalidArgument;
    uint64_t number = parameter_read(handle).number;
    memcpy(value, &number, parameter_size(handle));
    return ncclSuccess;
}

ncclResult_t ncclParamGetI32(ncclParamHandle_t handle, int32_t *value) { return get_number(handle, PARAMETER_INT_32, value, __func__, CALLER); }
ncclResult_t ncclParamGetU8(ncclParamHandle_t handle, uint8_t *value) { return get_number(handle, PARAMETER_UINT_8, value, __func__, CALLER); }
ncclResult_t ncclParamGetU16(ncclParamHandle_t handle, uint16_t *value) { return get_number(handle, PARAMETER_UINT_16, value, __func__, CALLER); }
ncclResult_t ncclParamGetU32(ncclParamHandle_t handle, uint32_t *value) { return get_number(handle, PARAMETER_BITS_32, value, __func__, CALLER); }
ncclResult_t ncclParamGetU64(ncclParamHandle_t handle, uint64_t *value) { return get_number(handle, PARAMETER_BITS_64, value, __func__, CALLER); }

/* No parameter has one of the other types. NCCL counts neither a bool nor a level as an integer. */
static ncclResult_t get_other_type(ncclParamHandle_t handle, const void *value, const char *function, site where) {
    can_read(handle, value, function, where);
    return ncclInvalidArgument;
}

ncclResult_t ncclParamGetI8(ncclParamHandle_t handle, int8_t *value) { return get_other_type(handle, value, __func__, CALLER); }
ncclResult_t ncclParamGetI16(ncclParamHandle_t handle, int16_t *value) { return get_other_type(handle, value, __func__, CALLER); }
ncclResult_t ncclParamGetI64(ncclParamHandle_t handle, int64_t *value) { return get_other_type(handle, value, __func__, CALLER); }

ncclResult_t ncclParamGet(ncclParamHandle_t handle, void *value, int capacity, int *length) {
    site where = CALLER;
    if (!can_read(handle, value, __func__, where) || !is_given(length, "the pointer for the length", __func__, where)) return ncclInvalidArgument;
    if (capacity <= 0) return ncclInvalidArgument;
    struct parameter_value current = parameter_read(handle);
    bool is_text = handle->type == PARAMETER_TEXT;
    size_t size = is_text ? strlen(current.text) + 1 : parameter_size(handle);
    *length = 0;
    if (size > (size_t)capacity) return ncclInvalidArgument;
    memcpy(value, is_text ? (const void *)current.text : &current.number, size);
    *length = (int)size;
    return ncclSuccess;
}

/* Texts. Each of the two functions keeps its last answer for each thread. */

static pthread_key_t last_string, last_parameter;

__attribute__((constructor)) static void create_keys(void) {
    pthread_key_create(&last_string, free);
    pthread_key_create(&last_parameter, free);
}

static ncclResult_t keep_text(pthread_key_t holder, const struct ncclParamHandle *parameter, const char **value) {
    char *copy = strdup(parameter_read(parameter).text);
    if (copy == NULL) return ncclSystemError;
    free(pthread_getspecific(holder));
    pthread_setspecific(holder, copy);
    *value = copy;
    return ncclSuccess;
}

ncclResult_t ncclParamGetStr(ncclParamHandle_t handle, const char **value) {
    if (!can_read(handle, value, __func__, CALLER) || handle->type != PARAMETER_TEXT) return ncclInvalidArgument;
    return keep_text(last_string, handle, value);
}

ncclResult_t ncclParamGetParameter(const char *key, const char **value, int *length) {
    site where = CALLER;
    if (!is_given(key, "the key", __func__, where) || !is_given(value, "the pointer for the value", __func__, where) ||
        !is_given(length, "the pointer for the length", __func__, where))
        return ncclInvalidArgument;
    const struct ncclParamHandle *parameter = parameter_find(key);
    *value = NULL;
    *length = 0;
    if (parameter == NULL) return ncclInvalidArgument;
    ncclResult_t result = keep_text(last_parameter, parameter, value);
    if (result == ncclSuccess) *length = (int)strlen(*value);
    return result;
}

/* Lists */

static bool is_listed(const struct ncclParamHandle *parameter) {
    return !parameter->is_private || parameter_read(parameter_find("NCCL_PARAM_DUMP_ALL")).number != 0;
}

ncclResult_t ncclParamGetAllParameterKeys(const char ***keys, int *count) {
    static __thread const char *listed[PARAMETER_COUNT];
    site where = CALLER;
    if (!is_given(keys, "the pointer for the keys", __func__, where) || !is_given(count, "the pointer for the count", __func__, where))
        return ncclInvalidArgument;
    *count = 0;
    for (int i = 0; i < PARAMETER_COUNT; i++) {
        if (!is_listed(&parameters[i])) continue;
        listed[*count] = parameters[i].key;
        *count += 1;
    }
    *keys = listed;
    return ncclSuccess;
}

/* It has NCCL's heading, and NCCL's way of giving a type and a value. NCCL also describes each parameter. */
void ncclParamDumpAll(void) {
    static const char *const type_names[] = {
        [PARAMETER_BOOL] = "bool", [PARAMETER_LEVEL] = "ncclDebugLogLevel", [PARAMETER_BITS_32] = "uint32_t",
        [PARAMETER_BITS_64] = "uint64_t", [PARAMETER_TEXT] = "const char*",
        [PARAMETER_INT_32] = "int32_t", [PARAMETER_UINT_8] = "uint8_t", [PARAMETER_UINT_16] = "uint16_t",
    };
    puts("=== ncclParam Registry Dump ===");
    for (int i = 0; i < PARAMETER_COUNT; i++) {
        if (!is_listed(&parameters[i])) continue;
        struct parameter_value current = parameter_read(&parameters[i]);
        printf("%s (%s)\n    Current value=%s set_by=%s\n\n", parameters[i].key, type_names[parameters[i].type],
               current.text[0] != '\0' ? current.text : "<unset>", current.is_default ? "Default" : "EnvPlugin");
    }
}

/* NCCL then reads the variables of its log again. The mock has no log, and reads those variables whenever it is asked for them. */
#undef ncclResetDebugInit
void ncclResetDebugInit(void) {}
void ncclResetDebugInitInternal(void) {}
