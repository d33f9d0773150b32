/* Every function of the release is here, so that a program which only links one still starts.
 * These definitions are weak: those in the other files replace them. */
#include "release.h"

/* As in rig.h, which would bring NCCL's own declarations of these functions. */
void fatal(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

#define REFUSE(name) \
    __attribute__((weak, visibility("default"))) void name(void) { fatal("the program called %s, which the rig does not pass on", #name); }
EXPORTED_FUNCTIONS(REFUSE)
