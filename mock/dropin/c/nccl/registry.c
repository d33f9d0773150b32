#include "registry.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The first word for a value is the one that NCCL writes. */
static const struct option booleans[] = {{"FALSE", 0}, {"TRUE", 1}, {"0", 0}, {"1", 1}, {"F", 0}, {"T", 1}, {0}};
static const struct option levels[] = {{"VERSION", 1}, {"WARN", 2}, {"ATTN", 6}, {"INFO", 3}, {"ABORT", 4}, {"TRACE", 5}, {0}};
static const struct option level_bits[] = {
    {"VERSION", 0x2}, {"WARN", 0x4}, {"ATTN", 0x40}, {"INFO", 0x8}, {"ABORT", 0x10}, {"TRACE", 0x20}, {"ALL", 0x7e}, {0},
};
static const struct option subsystems[] = {
    {"INIT", 0x1}, {"COLL", 0x2}, {"P2P", 0x4}, {"SHM", 0x8}, {"NET", 0x10}, {"GRAPH", 0x20}, {"TUNING", 0x40}, {"ENV", 0x80},
    {"ALLOC", 0x100}, {"ALLOC_HOST", 0x20000}, {"CALL", 0x200}, {"PROXY", 0x400}, {"NVLS", 0x800}, {"BOOTSTRAP", 0x1000}, {"REG", 0x2000},
    {"PROFILE", 0x4000}, {"RAS", 0x8000}, {"DESTROY", 0x10000}, {"DIAG", 0x40000}, {"ALL", UINT64_MAX}, {0},
};
static const struct option automatic[] = {{"AUTO", (uint64_t)-1}, {"-1", (uint64_t)-1}, {0}};

const struct ncclParamHandle parameters[PARAMETER_COUNT] = {
    {.key = "NCCL_DEBUG", .type = PARAMETER_LEVEL, .options = levels},
    {.key = "NCCL_DEBUG_FILE", .type = PARAMETER_TEXT},
    {.key = "NCCL_DEBUG_LEVELS", .type = PARAMETER_BITS_32, .options = level_bits, .skips_unknown_words = true},
    {.key = "NCCL_DEBUG_SUBSYS", .type = PARAMETER_BITS_64, .options = subsystems, .fallback = "INIT,ENV,BOOTSTRAP"},
    {.key = "NCCL_DEBUG_TIMESTAMP_FORMAT", .type = PARAMETER_TEXT, .fallback = "[%F %T] "},
    {.key = "NCCL_DEBUG_TIMESTAMP_LEVELS", .type = PARAMETER_BITS_32, .options = level_bits, .fallback = "WARN,ATTN"},
    {.key = "NCCL_GDR_FLUSH_DISABLE", .type = PARAMETER_BOOL, .options = booleans, .is_private = true, .is_cached = true},
    {.key = "NCCL_IB_ECE_ENABLE", .type = PARAMETER_BOOL, .options = booleans, .fallback = "TRUE", .is_cached = true},
    {.key = "NCCL_IB_FIFO_TC", .type = PARAMETER_INT_32, .options = automatic, .greatest = 255, .fallback = "AUTO", .is_cached = true},
    {.key = "NCCL_IB_GID_INDEX", .type = PARAMETER_INT_32, .options = automatic, .greatest = INT32_MAX, .fallback = "AUTO", .is_cached = true},
    {.key = "NCCL_IB_PKEY", .type = PARAMETER_UINT_16, .greatest = UINT16_MAX, .is_private = true, .is_cached = true},
    {.key = "NCCL_IB_QPS_PER_CONNECTION", .type = PARAMETER_INT_32, .least = 1, .greatest = 128, .fallback = "1", .is_cached = true},
    {.key = "NCCL_IB_RETRY_CNT", .type = PARAMETER_UINT_8, .greatest = 7, .fallback = "7", .is_cached = true},
    {.key = "NCCL_IB_ROCE_VERSION_NUM", .type = PARAMETER_INT_32, .least = INT32_MIN, .greatest = INT32_MAX, .fallback = "2", .is_cached = true},
    {.key = "NCCL_IB_ROUTABLE_FLID_GID_INDEX", .type = PARAMETER_INT_32, .least = INT32_MIN, .greatest = INT32_MAX, .fallback = "1",
     .is_private = true, .is_cached = true},
    {.key = "NCCL_IB_SL", .type = PARAMETER_INT_32, .options = automatic, .greatest = 15, .fallback = "AUTO", .is_cached = true},
    {.key = "NCCL_IB_TC", .type = PARAMETER_INT_32, .options = automatic, .greatest = 255, .fallback = "AUTO", .is_cached = true},
    {.key = "NCCL_IB_TIMEOUT", .type = PARAMETER_UINT_8, .greatest = UINT8_MAX, .fallback = "20", .is_cached = true},
    {.key = "NCCL_IB_USE_INLINE", .type = PARAMETER_BOOL, .options = booleans, .is_private = true, .is_cached = true},
    {.key = "NCCL_IB_WARN_RAIL_LOCAL", .type = PARAMETER_BOOL, .options = booleans, .is_private = true, .is_cached = true},
    {.key = "NCCL_NO_CACHE", .type = PARAMETER_TEXT, .is_private = true, .is_cached = true},
    {.key = "NCCL_PARAM_DUMP_ALL", .type = PARAMETER_BOOL, .options = booleans, .is_private = true},
    {.key = "NCCL_SET_THREAD_NAME", .type = PARAMETER_BOOL, .options = booleans, .is_cached = true},
    {.key = "NCCL_WARN_ENABLE_DEBUG_INFO", .type = PARAMETER_BOOL, .options = booleans, .is_private = true},
};

const struct ncclParamHandle *parameter_find(const char *key) {
    for (int i = 0; i < PARAMETER_COUNT; i++)
        if (strcmp(parameters[i].key, key) == 0) return &parameters[i];
    return NULL;
}

size_t parameter_size(const struct ncclParamHandle *parameter) {
    static const size_t sizes[] = {
        [PARAMETER_BOOL] = 1, [PARAMETER_LEVEL] = 4, [PARAMETER_BITS_32] = 4, [PARAMETER_BITS_64] = 8, [PARAMETER_TEXT] = 0,
        [PARAMETER_INT_32] = 4, [PARAMETER_UINT_8] = 1, [PARAMETER_UINT_16] = 2,
    };
    return sizes[parameter->type];
}

/* Words */

struct word {
    const char *start;
    size_t length;
};

static struct word trimmed(const char *start, size_t length) {
    while (length > 0 && isspace((unsigned char)start[length - 1])) length--;
    while (length > 0 && isspace((unsigned char)*start)) {
        start++;
        length--;
    }
    return (struct word){start, length};
}

/* Returns the next word of a list with commas, and moves the list past it. It becomes NULL after the last. */
static struct word next_word(const char **list) {
    const char *start = *list;
    size_t length = strcspn(start, ",");
    *list = start[length] == ',' ? start + length + 1 : NULL;
    return trimmed(start, length);
}

static bool list_has(const char *list, const char *name) {
    while (list != NULL) {
        struct word word = next_word(&list);
        if (word.length == strlen(name) && strncmp(word.start, name, word.length) == 0) return true;
    }
    return false;
}

static bool look_up(const struct option *options, struct word word, uint64_t *value) {
    for (const struct option *option = options; option != NULL && option->name != NULL; option++) {
        if (word.length != strlen(option->name) || strncasecmp(word.start, option->name, word.length) != 0) continue;
        *value = option->value;
        return true;
    }
    return false;
}

/* Numbers */

/* A list that starts with ^ names the bits that are off. */
static bool parse_bits(const struct ncclParamHandle *parameter, const char *list, uint64_t *bits) {
    bool is_inverted = list[0] == '^';
    if (is_inverted) list++;
    uint64_t named = 0;
    while (list != NULL) {
        struct word word = next_word(&list);
        uint64_t value = 0;
        bool is_known = word.length == 0 || look_up(parameter->options, word, &value);
        if (!is_known && !parameter->skips_unknown_words) return false;
        named |= value;
    }
    *bits = is_inverted ? ~named : named;
    return true;
}

static bool is_integer(const struct ncclParamHandle *parameter) {
    return parameter->type == PARAMETER_INT_32 || parameter->type == PARAMETER_UINT_8 || parameter->type == PARAMETER_UINT_16;
}

/* An integer is one of the parameter's options, or is in decimal and in its range. */
static bool parse_integer(const struct ncclParamHandle *parameter, const char *text, uint64_t *number) {
    if (look_up(parameter->options, trimmed(text, strlen(text)), number)) return true;
    char *end;
    long long value = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || value < parameter->least || value > parameter->greatest) return false;
    *number = (uint64_t)value;
    return true;
}

/* It leaves the number alone if the text is NULL or not valid. */
static bool parse(const struct ncclParamHandle *parameter, const char *text, uint64_t *number) {
    if (text == NULL) return false;
    if (parameter->type == PARAMETER_BOOL) return look_up(parameter->options, (struct word){text, strlen(text)}, number);
    if (parameter->type == PARAMETER_LEVEL) return look_up(parameter->options, trimmed(text, strlen(text)), number);
    if (is_integer(parameter)) return parse_integer(parameter, text, number);
    bool is_valid = parse_bits(parameter, text, number);
    if (parameter->type == PARAMETER_BITS_32) *number &= UINT32_MAX;
    return is_valid;
}

static const char *format(const struct ncclParamHandle *parameter, uint64_t number) {
    static __thread char list[sizeof subsystems / sizeof *subsystems * sizeof ",ALLOC_HOST"];
    for (const struct option *option = parameter->options; option != NULL && option->name != NULL; option++)
        if (option->value == number) return option->name;
    if (parameter->type == PARAMETER_LEVEL) return "<unknown>";
    if (is_integer(parameter)) {
        snprintf(list, sizeof list, "%lld", (long long)number);
        return list;
    }
    list[0] = '\0';
    for (const struct option *option = parameter->options; option->name != NULL; option++) {
        if (__builtin_popcountll(option->value) != 1 || (number & option->value) == 0) continue;
        strcat(list, ",");
        strcat(list, option->name);
    }
    return list[0] != '\0' ? list + 1 : "NONE";
}

/* Variables */

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, unlock); }

/* Returns the parameter's variable as it was at the first call, or NULL if it was not set. */
static const char *first_variable(const struct ncclParamHandle *parameter) {
    static struct { bool is_known; char *text; } firsts[PARAMETER_COUNT];
    ptrdiff_t index = parameter - parameters;
    lock();
    if (!firsts[index].is_known) {
        const char *text = getenv(parameter->key);
        firsts[index].text = text != NULL ? strdup(text) : NULL;
        firsts[index].is_known = true;
    }
    unlock();
    return firsts[index].text;
}

static const char *variable(const struct ncclParamHandle *parameter) {
    if (!parameter->is_cached) return getenv(parameter->key);
    const struct ncclParamHandle *no_cache = parameter_find("NCCL_NO_CACHE");
    const char *exempt = first_variable(no_cache);
    bool is_exempt = parameter != no_cache && (list_has(exempt, "ALL") || list_has(exempt, parameter->key));
    return is_exempt ? getenv(parameter->key) : first_variable(parameter);
}

struct parameter_value parameter_read(const struct ncclParamHandle *parameter) {
    const char *text = variable(parameter);
    if (parameter->type == PARAMETER_TEXT) {
        if (text != NULL) return (struct parameter_value){.text = text};
        return (struct parameter_value){.text = parameter->fallback != NULL ? parameter->fallback : "", .is_default = true};
    }
    uint64_t number = 0;
    bool is_set = parse(parameter, text, &number);
    if (!is_set) parse(parameter, parameter->fallback, &number);
    return (struct parameter_value){.number = number, .text = format(parameter, number), .is_default = !is_set};
}
