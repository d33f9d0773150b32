// The memory of CUDA tensors, which is the host's.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/Storage.h>
#include <c10/util/intrusive_ptr.h>

#include "races.h"

namespace allcheck {

// One allocation. A pending collective may keep its bytes after its storage has let it go.
struct Block : c10::intrusive_ptr_target {
    c10::DataPtr bytes;
    // As it was asked for, and as the caching allocator would round that.
    size_t requested_size = 0, size = 0;
    // The stream that was current when it was made.
    StreamState *owner = nullptr;
    History history;
    // Its neighbours in the list of all blocks.
    Block *older = nullptr, *newer = nullptr;
};

c10::Allocator *device_allocator();

// Makes CPU memory the device's, or throws OutOfMemoryError.
c10::DataPtr adopt(c10::DataPtr bytes, size_t size, c10::DeviceIndex device);

// Returns null for memory that is not from here, as that of a tensor from DLPack is not.
Block *block_of(const c10::StorageImpl &storage);

// Notes a kernel's use of a CUDA tensor on the stream, as part of the work at the point. Needs the lock.
void note_use(const c10::TensorImpl &tensor, Point point, bool writes, const char *op, Conflicts &conflicts);

// Waits for the collectives that are to write to the storage.
void await_results(const c10::StorageImpl &storage);

// Reports a collective that may still be using the storage, which is about to give up its bytes.
void check_resize(const c10::StorageImpl &storage);

void record_stream(const c10::DataPtr &pointer, c10::Stream stream);

} // namespace allcheck
