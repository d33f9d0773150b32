// Puts a CUDA storage in memory that processes share. cuda_sharing.py has the rest.
#include "memory.h"
#include "python.h"

namespace allcheck {

// The CUDA storage gives up its bytes for those of the CPU storage, which it keeps alive. Returns false if its device has no room.
EXPORT bool allcheck_map_storage(c10::StorageImpl *storage, c10::StorageImpl *shared) {
    auto let_go = [](void *context) { c10::raw::intrusive_ptr::decref(static_cast<c10::StorageImpl *>(context)); };
    c10::raw::intrusive_ptr::incref(shared);
    c10::DataPtr bytes(shared->mutable_data(), shared, let_go, c10::Device(c10::kCPU));
    try {
        storage->set_data_ptr_noswap(adopt(std::move(bytes), shared->nbytes(), storage->device().index()));
    } catch (const c10::Error &) {
        return false;
    }
    storage->set_nbytes(shared->nbytes());
    return true;
}

} // namespace allcheck
