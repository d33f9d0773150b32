/* Keeps an RPATH from bringing in an original (see client/originals.h). */
#ifndef ALLCHECK_PRELOAD_NEEDS_H
#define ALLCHECK_PRELOAD_NEEDS_H

#include "../attributes.h"

/* Loads the stand-in of each original that a dlopen of the path or name would bring in through an RPATH or a RUNPATH, at any depth.
 * The loader then finds each such name loaded already, and looks no further. The caller is an address in the code that calls dlopen. */
HIDDEN void replace_needs(const char *wanted, const void *caller);

#endif
