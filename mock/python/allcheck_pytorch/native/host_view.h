// Lets a CPU kernel work on CUDA tensors: it gets CPU tensors over the same bytes, and what it makes becomes the device's.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include "positions.h"

namespace allcheck {

// Serves one call of a kernel.
class HostView {
  public:
    explicit HostView(c10::DeviceIndex device) : device_(device) {}

    // Returns a tensor that is not on CUDA as it is. Tensors that share a storage still do.
    at::Tensor to_host(const at::Tensor &tensor, bool is_written);
    c10::Storage to_host(const c10::Storage &storage);

    // Gives the CUDA tensors that were to be written the sizes and storages that the kernel has left their views with.
    void write_back();

    // Returns the tensor that a result is the view of, or else a new one on the device. It is called after write_back.
    at::Tensor to_device(const at::Tensor &result);

    // The dense tensors that have been viewed, and those among the results that have new storages. Members of others count too.
    struct Viewed {
        at::Tensor given, host;
        bool is_written;
    };
    const c10::SmallVector<Viewed, 6> &viewed() const { return tensors_; }
    const c10::SmallVector<at::Tensor, 2> &created() const { return created_; }

  private:
    struct SharedBytes {
        c10::Storage device, host;
    };

    at::Tensor compound_to_host(const at::Tensor &tensor, bool is_written);
    at::Tensor compound_to_device(const at::Tensor &result);
    at::Tensor move_to_device(const at::Tensor &result);
    c10::Storage to_device(const c10::Storage &host);
    void add(SharedBytes bytes);

    c10::DeviceIndex device_;
    c10::SmallVector<Viewed, 6> tensors_;
    // The sparse and nested CUDA tensors that have been viewed.
    std::vector<Viewed> compounds_;
    c10::SmallVector<SharedBytes, 6> storages_;
    // The places in tensors_ and in storages_, by the address of either side's implementation.
    Positions tensor_positions_, storage_positions_;
    // Those of the arguments that are on the CPU.
    c10::SmallVector<const c10::StorageImpl *, 2> cpu_storages_;
    size_t given_storages_ = 0;
    c10::SmallVector<at::Tensor, 2> created_;
};

// Calls visit for a value that is a tensor, or for each that it lists. It leaves out those that are undefined.
template <class Visit> void for_each_tensor(const c10::IValue &value, Visit visit) {
    if (value.isTensor()) {
        if (value.toTensor().defined()) visit(value.toTensor());
    } else if (value.isList()) {
        for (const c10::IValue &item : value.toListRef()) for_each_tensor(item, visit);
    }
}

// Puts what replace returns in the place of each of those tensors. It changes no list, but makes a new one.
template <class Replace> void replace_tensors(c10::IValue &value, Replace replace) {
    if (value.isTensor()) {
        if (value.toTensor().defined()) value = replace(value.toTensor());
    } else if (value.isList() && !value.isIntList()) {
        c10::impl::GenericList replaced(value.toList().elementType());
        replaced.reserve(value.toListRef().size());
        for (c10::IValue item : value.toListRef()) {
            replace_tensors(item, replace);
            replaced.push_back(std::move(item));
        }
        value = std::move(replaced);
    }
}

} // namespace allcheck
