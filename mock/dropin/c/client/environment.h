/* Reading the environment while the program may be changing it.
 *
 * The client reads some variables in every call, which the real libraries do not. A plain getenv would then crash a correct program
 * in which one thread polls a stream while another calls setenv, as pytest does for each test. */
#ifndef ALLCHECK_ENVIRONMENT_H
#define ALLCHECK_ENVIRONMENT_H

#include "../attributes.h"

/* The preloaded library defines these, and holds the lock in setenv and putenv. */
void allcheck_lock_environment(void);
void allcheck_unlock_environment(void);

/* It is getenv under that lock, if the preloaded library is there. The C library never frees a value. */
HIDDEN const char *read_variable(const char *name);

#endif
