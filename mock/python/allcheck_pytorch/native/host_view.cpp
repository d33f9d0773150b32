#include "host_view.h"

#include <c10/core/CPUAllocator.h>

#include "memory.h"
#include "python.h"

namespace allcheck {

static void copy_shape(const at::Tensor &from, const at::Tensor &to) {
    to.unsafeGetTensorImpl()->set_sizes_and_strides(from.sizes(), from.strides(), from.storage_offset());
}

// Returns a tensor like the model, but for its storage and backend.
static at::Tensor tensor_like(const at::Tensor &model, c10::Storage storage, c10::DispatchKey backend) {
    at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), c10::DispatchKeySet(backend), model.dtype());
    copy_shape(model, tensor);
    if (model.is_conj()) tensor._set_conj(true);
    if (model.is_neg()) tensor._set_neg(true);
    if (model._is_zerotensor()) tensor._set_zero(true);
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

c10::Storage HostView::to_host(const c10::Storage &storage) {
    for (const SharedBytes &known : storages_)
        if (known.device.is_alias_of(storage)) return known.host;
    c10::DataPtr borrowed(const_cast<void *>(storage.data()), c10::Device(c10::kCPU));
    c10::Storage host(c10::Storage::use_byte_size_t(), storage.nbytes(), std::move(borrowed), c10::GetDefaultCPUAllocator(), storage.resizable());
    storages_.push_back({storage, host});
    return host;
}

at::Tensor HostView::to_host(const at::Tensor &tensor, bool is_written) {
    for (Viewed &known : tensors_) {
        if (!known.given.is_same(tensor)) continue;
        known.is_written |= is_written;
        return known.host;
    }
    if (tensor.is_cuda() && (tensor.layout() != c10::kStrided || tensor.is_nested() || tensor.is_quantized()))
        refuse("a tensor of this layout beside a dense one");
    at::Tensor host = tensor.is_cuda() ? tensor_like(tensor, to_host(tensor.storage()), c10::DispatchKey::CPU) : tensor;
    tensors_.push_back({tensor, host, is_written});
    return host;
}

c10::Storage HostView::to_device(const c10::Storage &host) {
    for (const SharedBytes &known : storages_)
        if (known.host.is_alias_of(host)) return known.device;
    auto has_it = [&](const Viewed &viewed) { return viewed.given.is_cpu() && viewed.given.has_storage() && viewed.given.storage().is_alias_of(host); };
    c10::DataPtr bytes = take_bytes(host, std::any_of(tensors_.begin(), tensors_.end(), has_it), device_);
    c10::Storage storage(c10::Storage::use_byte_size_t(), host.nbytes(), std::move(bytes), device_allocator(), true);
    storages_.push_back({storage, host});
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
        if (!storage.is_alias_of(given.storage())) given.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
        bool is_reshaped = given.sizes() != host.sizes() || given.strides() != host.strides() || given.storage_offset() != host.storage_offset();
        if (is_reshaped) copy_shape(host, given);
        if (given.is_conj() != host.is_conj()) given._set_conj(host.is_conj());
    }
}

at::Tensor HostView::to_device(const at::Tensor &result) {
    for (const Viewed &known : tensors_)
        if (known.host.is_same(result)) return known.given;
    if (result.layout() != c10::kStrided || result.is_nested() || result.is_quantized()) refuse("a result that is not a dense tensor");
    at::Tensor tensor = tensor_like(result, to_device(result.storage()), c10::DispatchKey::CUDA);
    auto has_it = [&](const SharedBytes &given) { return given.device.is_alias_of(tensor.storage()); };
    if (std::none_of(storages_.begin(), storages_.begin() + given_storages_, has_it)) created_.push_back(tensor);
    return tensor;
}

} // namespace allcheck
