// A program may give its tensors' addresses to NCCL itself, as through nccl4py. Their memory is then lent to the hub.
// Such calls are in no stream of torch's, so a kernel that uses a lent block first waits for all of them. No race with one is found.
#pragma once

#include "memory.h"

namespace allcheck {

// Both need the lock. A block is listed while a storage has it.
void list_block(Block &block);
void unlist_block(Block &block);

// Waits for the program's own calls on the devices that have lent memory.
void await_direct_calls();

// Ends the loan of a block that is being freed.
void take_back(Block &block);

} // namespace allcheck
