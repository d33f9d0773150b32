#include "environment.h"

#include <stdlib.h>

#pragma weak allcheck_lock_environment
#pragma weak allcheck_unlock_environment

const char *read_variable(const char *name) {
    if (allcheck_lock_environment == NULL) return getenv(name);
    allcheck_lock_environment();
    const char *value = getenv(name);
    allcheck_unlock_environment();
    return value;
}
