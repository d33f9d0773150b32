/* Asks the kernel whether a copy can use the program's own memory, so that a bad pointer is named and does not crash the library. */
#ifndef ALLCHECK_PAGEABLE_H
#define ALLCHECK_PAGEABLE_H

#include "../attributes.h"
#include "../protocol.h"

/* Returns the side of the copy that is pageable and cannot be used, if there is one and the kernel will tell. It changes no byte. */
HIDDEN enum copy_fault find_copy_fault(void *to, const void *from, size_t size);

#endif
