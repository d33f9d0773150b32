/* Tells the hub of an original (see originals.h) that the program has loaded, since calls to it bypass the mock. */
#ifndef ALLCHECK_BYPASS_H
#define ALLCHECK_BYPASS_H

#include <stdbool.h>

/* Reports each original that is loaded now, once, and returns whether there is any. It runs by itself when the client is loaded, and at exit. */
bool acmock_report_originals(void);

#endif
