/* The rig's NCCL API: registered buffers and windows. Where the real library succeeds and makes no handle, the program gets none. */
#include "api.h"

/* The program's handle points at one of these. It is never freed, so that the libraries judge a second deregistration. */
struct registration {
    void *real, *dropin;
};

EXPORT ncclResult_t ncclCommRegister(const ncclComm_t comm, void *buffer, size_t size, void **handle) {
    static char unwritten;
    struct pair *pair = pair_of(comm);
    struct registration made = {.real = &unwritten};
    ncclResult_t result = from_real(real.ncclCommRegister(pair->real, real_address(buffer), size, handle != NULL ? &made.real : NULL));
    if (result != ncclSuccess || made.real == &unwritten) return result;
    *handle = NULL;
    if (made.real == NULL) return ncclSuccess;

    result = from_dropin(dropin.ncclCommRegister(pair->dropin, buffer, size, &made.dropin));
    if (result != ncclSuccess) {
        real.ncclCommDeregister(pair->real, made.real);
        return result;
    }
    struct registration *registration = allocate(sizeof *registration);
    *registration = made;
    *handle = registration;
    return ncclSuccess;
}

EXPORT ncclResult_t ncclCommDeregister(const ncclComm_t comm, void *handle) {
    struct pair *pair = pair_of(comm);
    struct registration registration = {0};
    if (handle != NULL) registration = *(struct registration *)handle;
    ncclResult_t result = from_real(real.ncclCommDeregister(pair->real, registration.real));
    if (result != ncclSuccess) return result;
    return from_dropin(dropin.ncclCommDeregister(pair->dropin, registration.dropin));
}

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 27, 0)

/* The program's ncclWindow_t points at one of these, which is never freed either. */
struct window {
    ncclWindow_t real, dropin;
    struct pair *pair;
    ncclWindow_t *output;
};

static void deliver_window(void *argument) {
    struct window *window = argument;
    if (window->real != NULL) __atomic_store_n(window->output, (ncclWindow_t)window, __ATOMIC_RELEASE);
    else dropin.ncclCommWindowDeregister(window->pair->dropin, window->dropin);
}

EXPORT ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void *buffer, size_t size, ncclWindow_t *output, int flags) {
    struct pair *pair = pair_of(comm);
    struct window *window = allocate(sizeof *window);
    *window = (struct window){.pair = pair, .output = output};
    if (output != NULL) *output = NULL;
    ncclWindow_t *real_output = output != NULL ? &window->real : NULL;
    ncclResult_t result = from_real(real.ncclCommWindowRegister(pair->real, real_address(buffer), size, real_output, flags));
    if (is_failure(result)) return result;

    result = combine(result, dropin.ncclCommWindowRegister(pair->dropin, buffer, size, &window->dropin, flags));
    if (!is_failure(result)) deliver_when_idle(pair, deliver_window, window);
    return result;
}

EXPORT ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t handle) {
    struct pair *pair = pair_of(comm);
    struct window window = {0};
    if (handle != NULL) window = *(struct window *)handle;
    ncclResult_t result = from_real(real.ncclCommWindowDeregister(pair->real, window.real));
    if (result != ncclSuccess) return result;
    return from_dropin(dropin.ncclCommWindowDeregister(pair->dropin, window.dropin));
}

#endif
