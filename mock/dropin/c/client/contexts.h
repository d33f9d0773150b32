/* CUDA's contexts, which the driver, the runtime and NCCL share: their lives, and each thread's stack of them.
 *
 * Each GPU has a primary context, which is active from when the program or the runtime takes it until the last release or a reset.
 * A context that cuCtxCreate made is active until it is destroyed. The hub knows only GPUs, and nothing of contexts. */
#ifndef ALLCHECK_CONTEXTS_H
#define ALLCHECK_CONTEXTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "context_settings.h"

/* What a CUcontext points at. It is never freed, so that a late use is known for one. Only this unit writes any field but the settings. */
struct context {
    int gpu;
    bool is_primary;
    atomic_bool is_active;
    /* No other context of the process has had it. A primary context gets a new one each time that it becomes active. */
    _Atomic uint64_t id;
    /* Of a primary context: the program's retains that it has not released, and whether the runtime holds it too. */
    int retains;
    atomic_bool is_held_by_runtime;
    struct context_settings settings;
    struct context *older;
};

/* The driver is started by cuInit, or by the runtime's first call. */
void acmock_start_driver(void);
bool acmock_driver_is_started(void);

/* Returns the GPU's primary context, active or not. The GPU must exist. */
struct context *acmock_primary_context(int gpu);
/* Returns a new context, which is active but not yet current. */
struct context *acmock_create_context(int gpu, unsigned flags);
/* Returns the context that a CUcontext points at, active or not, or NULL if it never pointed at one. */
struct context *acmock_find_context(const void *handle);
/* Whether any other context on its GPU is active. */
bool acmock_shares_gpu(const struct context *context);

/* Each makes a primary context active. The runtime holds it once, however often it asks. */
void acmock_retain_context(struct context *primary);
void acmock_hold_for_runtime(struct context *primary);

enum release { RELEASE_UNBALANCED, RELEASE_STILL_HELD, RELEASE_LAST };
/* Undoes one of the program's retains. After the last, the caller ends the context. */
enum release acmock_release_context(struct context *primary);

/* Makes a context inactive, and drops the runtime's hold on it. It stays current wherever it is. */
void acmock_deactivate_context(struct context *context);

/* This thread's current context, active or not, or NULL. */
struct context *acmock_context(void);
void acmock_push_context(struct context *context);
/* Returns the context that was current, or NULL. */
struct context *acmock_pop_context(void);
/* Replaces the top of the stack. */
void acmock_replace_context(struct context *context);

#endif
