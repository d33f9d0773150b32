/* Short names for the compiler's attributes. */
#ifndef ALLCHECK_ATTRIBUTES_H
#define ALLCHECK_ATTRIBUTES_H

/* Shared by the files of one library, and invisible outside it. */
#define HIDDEN __attribute__((visibility("hidden")))
#define UNUSED __attribute__((unused))

#endif
