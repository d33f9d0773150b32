// Sparse and nested tensors. Such a compound tensor has no bytes of its own, but dense members: indices and values, or a buffer.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

namespace allcheck {

using ConvertMember = c10::function_ref<at::Tensor(const at::Tensor &)>;

inline bool is_compound(const at::Tensor &tensor) {
    return tensor.key_set().has_any(c10::DispatchKeySet({c10::DispatchKey::Sparse, c10::DispatchKey::SparseCsr, c10::DispatchKey::NestedTensor}));
}

// Returns a compound tensor like the model, whose members are what convert makes of the model's. They must be on the device.
at::Tensor compound_like(const at::Tensor &model, c10::Device device, ConvertMember convert);

// Gives a sparse tensor the shape and the converted members of the model. A nested one keeps its own, which no kernel replaces.
void set_members(const at::Tensor &tensor, const at::Tensor &model, ConvertMember convert);

} // namespace allcheck
