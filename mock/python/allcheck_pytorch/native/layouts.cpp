#include "layouts.h"

#include <ATen/NestedTensorImpl.h>
#include <ATen/SparseCsrTensorImpl.h>
#include <ATen/SparseTensorImpl.h>
#include <c10/core/DeviceGuard.h>

namespace allcheck {

template <class Impl> static Impl &impl_as(const at::Tensor &tensor) { return *static_cast<Impl *>(tensor.unsafeGetTensorImpl()); }

void set_members(const at::Tensor &tensor, const at::Tensor &model, ConvertMember convert) {
    if (model.is_nested()) return;
    if (model.is_sparse()) {
        auto &to = impl_as<at::SparseTensorImpl>(tensor), &from = impl_as<at::SparseTensorImpl>(model);
        to.raw_resize_(from.sparse_dim(), from.dense_dim(), model.sizes());
        to.set_indices_and_values_unsafe(convert(from.indices()), convert(from.values()));
        to.set_coalesced(from.coalesced());
        return;
    }
    auto &to = impl_as<at::SparseCsrTensorImpl>(tensor), &from = impl_as<at::SparseCsrTensorImpl>(model);
    to.set_member_tensors(convert(from.compressed_indices()), convert(from.plain_indices()), convert(from.values()), model.sizes());
}

at::Tensor compound_like(const at::Tensor &model, c10::Device device, ConvertMember convert) {
    if (model.is_nested()) {
        auto &from = impl_as<at::native::NestedTensorImpl>(model);
        return at::detail::make_tensor<at::native::NestedTensorImpl>(convert(from.get_unsafe_storage_as_tensor()), from.get_nested_sizes(),
                                                                     from.get_nested_strides(), from.get_storage_offsets());
    }
    c10::DeviceGuard on_device(device);
    c10::DispatchKeySet keys(c10::computeDispatchKey(model.scalar_type(), model.layout(), device));
    at::Tensor tensor = model.is_sparse() ? at::detail::make_tensor<at::SparseTensorImpl>(keys, model.dtype())
                                          : at::detail::make_tensor<at::SparseCsrTensorImpl>(keys, device, model.layout(), model.dtype());
    set_members(tensor, model, convert);
    return tensor;
}

} // namespace allcheck
