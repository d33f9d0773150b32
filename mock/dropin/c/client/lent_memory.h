/* PyTorch's CUDA tensors are in host memory here. A program may give their addresses to NCCL itself, and they are then lent to the hub. */
#ifndef ALLCHECK_LENT_MEMORY_H
#define ALLCHECK_LENT_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

#include "../attributes.h"

/* Gives the whole allocation that holds the pointer, if that is a CUDA tensor's. */
typedef bool lender(const void *pointer, char **start, size_t *size);

void acmock_set_lender(lender *lend);

/* If the pointer is in a tensor, this sees that the allocation is in the table of regions, as registered memory that is no leak. */
HIDDEN void borrow_memory(const void *pointer);

/* Ends the loan of an allocation, whose calls must have been waited for. */
void acmock_take_back(char *start);

#endif
