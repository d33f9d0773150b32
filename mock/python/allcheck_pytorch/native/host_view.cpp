#include "host_view.h"

#include <c10/core/CPUAllocator.h>

#include "layouts.h"
#include "memory.h"
#include "python.h"

namespace allcheck {

static void copy_shape(const at::Tensor &from, const at::Tensor &to) {
    to.unsafeGetTensorImpl()->set_sizes_and_strides(from.sizes(), from.strides(), from.storage_offset());
}

// Returns a tensor like the model, but for its storage and backend.
static at::Tensor tensor_like(const at::Tensor &model, c10::Storage storage, c10::DispatchKey backend) {
    constexpr c10::DispatchKeySet kept({c10::DispatchKey::Conjugate, c10::DispatchKey::Negative, c10::DispatchKey::ZeroTensor});
    at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), (model.key_set() & kept).add(backend), model.dtype());
    copy_shape(model, tensor);
    return tensor;
}

// Takes a CPU storage's bytes for the device. They are copied if anything else has that storage, or if it does not own them.
static c10::DataPtr take_bytes(const c10::Storage &host, bool is_shared, c10::DeviceIndex device) {
    bool can_take = !is_shared && host.resizable();
    if (can_take || host.data() == nullptr) return adopt(host.set_data_ptr(c10::DataPtr(nullptr, c10::Device(c10::kCPU))), host.nbytes(), device);
    c10::DataPtr copy = c10::GetDefaultCPUAllocator()->allocate(host.nbytes());
    std::memcpy(copy.get(), host.data(), host.nbytes());
    return adopt(std::move(copy), host.nbytes(), device);
}

void HostView::add(SharedBytes bytes) {
    storage_positions_.add(bytes.device.unsafeGetStorageImpl(), storages_.size());
    storage_positions_.add(bytes.host.unsafeGetStorageImpl(), storages_.size());
    storages_.push_back(std::move(bytes));
}

c10::Storage HostView::to_host(const c10::Storage &storage) {
    if (auto known = storage_positions_.find(storage.unsafeGetStorageImpl())) return storages_[*known].host;
    c10::DataPtr borrowed(const_cast<void *>(storage.data()), c10::Device(c10::kCPU));
    c10::Storage host(c10::Storage::use_byte_size_t(), storage.nbytes(), std::move(borrowed), c10::GetDefaultCPUAllocator(), storage.resizable());
    add({storage, host});
    return host;
}

at::Tensor HostView::compound_to_host(const at::Tensor &tensor, bool is_written) {
    at::Tensor host = compound_like(tensor, c10::kCPU, [&](const at::Tensor &member) { return to_host(member, is_written); });
    for (Viewed &known : compounds_) {
        if (!known.given.is_same(tensor)) continue;
        known.is_written |= is_written;
        return known.host;
    }
    compounds_.push_back({tensor, host, is_written});
    return host;
}

at::Tensor HostView::to_host(const at::Tensor &tensor, bool is_written) {
    if (is_compound(tensor) && tensor.is_cuda()) return compound_to_host(tensor, is_written);
    if (auto known = tensor_positions_.find(tensor.unsafeGetTensorImpl())) {
        tensors_[*known].is_written |= is_written;
        return tensors_[*known].host;
    }
    if (tensor.is_quantized() && tensor.is_cuda()) refuse("a quantized tensor");
    at::Tensor host = tensor.is_cuda() ? tensor_like(tensor, to_host(tensor.storage()), c10::DispatchKey::CPU) : tensor;
    if (tensor.is_cpu() && tensor.has_storage()) cpu_storages_.push_back(tensor.storage().unsafeGetStorageImpl());
    tensor_positions_.add(tensor.unsafeGetTensorImpl(), tensors_.size());
    tensor_positions_.add(host.unsafeGetTensorImpl(), tensors_.size());
    tensors_.push_back({tensor, host, is_written});
    return host;
}

c10::Storage HostView::to_device(const c10::Storage &host) {
    if (auto known = storage_positions_.find(host.unsafeGetStorageImpl())) return storages_[*known].device;
    bool is_shared = std::find(cpu_storages_.begin(), cpu_storages_.end(), host.unsafeGetStorageImpl()) != cpu_storages_.end();
    c10::DataPtr bytes = take_bytes(host, is_shared, device_);
    c10::Storage storage(c10::Storage::use_byte_size_t(), host.nbytes(), std::move(bytes), device_allocator(), true);
    add({storage, host});
    return storage;
}

void HostView::write_back() {
    given_storages_ = storages_.size();
    for (auto &[storage, host] : storages_) {
        if (host.data() == storage.data()) continue;
        storage.set_data_ptr_noswap(take_bytes(host, false, storage.device().index()));
        storage.set_nbytes(host.nbytes());
    }
    for (const auto &[given, host, is_written] : tensors_) {
        if (!is_written || !given.is_cuda()) continue;
        c10::Storage storage = to_device(host.storage());
        if (storage.unsafeGetStorageImpl() != given.storage().unsafeGetStorageImpl())
            given.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
        bool is_reshaped = given.sizes() != host.sizes() || given.strides() != host.strides() || given.storage_offset() != host.storage_offset();
        if (is_reshaped) copy_shape(host, given);
        if (given.is_conj() != host.is_conj()) given._set_conj(host.is_conj());
    }
    for (const auto &[given, host, is_written] : compounds_)
        if (is_written) set_members(given, host, [&](at::Tensor member) { return to_device(member); });
}

// Each member is held twice meanwhile, so that it is not moved from under the CPU tensor that has it.
at::Tensor HostView::compound_to_device(const at::Tensor &result) {
    for (const Viewed &known : compounds_)
        if (known.host.is_same(result)) return known.given;
    return compound_like(result, {c10::kCUDA, device_}, [&](at::Tensor member) { return to_device(member); });
}

// The result, which nothing else has, itself becomes the CUDA tensor.
at::Tensor HostView::move_to_device(const at::Tensor &result) {
    const c10::Storage &storage = result.storage();
    storage.set_data_ptr_noswap(take_bytes(storage, false, device_));
    storage.unsafeGetStorageImpl()->set_allocator(device_allocator());
    result.unsafeGetTensorImpl()->_change_backend_component_keys(storage.device());
    result.unsafeGetTensorImpl()->set_storage_keep_dtype(storage);
    created_.push_back(result);
    return result;
}

at::Tensor HostView::to_device(const at::Tensor &result) {
    if (auto known = tensor_positions_.find(result.unsafeGetTensorImpl())) return tensors_[*known].given;
    if (is_compound(result)) return compound_to_device(result);
    if (result.is_quantized()) refuse("a quantized tensor");
    TORCH_CHECK(!result.is_mkldnn(), "a CUDA tensor cannot have the layout of oneDNN");
    bool is_unshared = result.use_count() == 1 && result.storage().use_count() == 1 && result.storage().resizable();
    if (is_unshared && result.is_cpu() && result.unsafeGetTensorImpl()->autograd_meta() == nullptr) return move_to_device(result);
    at::Tensor tensor = tensor_like(result, to_device(result.storage()), c10::DispatchKey::CUDA);
    if (*storage_positions_.find(tensor.storage().unsafeGetStorageImpl()) >= given_storages_) created_.push_back(tensor);
    return tensor;
}

} // namespace allcheck
