#include "attention.h"

#include <ATen/Context.h>
#include <ATen/native/transformers/attention.h>
#include <torch/library.h>

#include "python.h"

namespace allcheck {

// For flash attention and cuDNN's.
constexpr int64_t MAX_HEAD_SIZE = 256;
// In bytes, for efficient attention and cuDNN's.
constexpr int64_t HEAD_ALIGNMENT = 16;

// The tensors may be fake, and their sizes symbolic.
struct Attention {
    const at::Tensor &query, &key, &value;
    bool has_mask, is_causal, has_groups;

    bool can_be_fused() const {
        for (const at::Tensor *tensor : {&query, &key, &value}) {
            if (tensor->is_nested() || !tensor->is_cuda() || tensor->dim() != 4 || tensor->dtype() != query.dtype()) return false;
            if (tensor->sym_numel() == 0 || tensor->sym_size(0) != query.sym_size(0) || tensor->sym_stride(3) != 1) return false;
        }
        if (key.sym_size(1) != value.sym_size(1) || key.sym_size(3) != query.sym_size(3)) return false;
        return has_groups ? query.sym_size(1) % key.sym_size(1) == 0 : query.sym_size(1) == key.sym_size(1);
    }

    bool has_aligned_heads() const {
        int64_t unit = HEAD_ALIGNMENT / query.element_size();
        return query.sym_size(3) % unit == 0 && value.sym_size(3) % unit == 0;
    }

    bool can_use(at::SDPBackend backend) const {
        const at::Context &context = at::globalContext();
        bool is_16_bit = query.scalar_type() == c10::kHalf || query.scalar_type() == c10::kBFloat16;
        switch (backend) {
        case at::SDPBackend::math:
            return context.userEnabledMathSDP();
        case at::SDPBackend::flash_attention:
            if (!context.userEnabledFlashSDP() || !is_16_bit || has_mask || !can_be_fused()) return false;
            return query.sym_size(3) == value.sym_size(3) && query.sym_size(3) <= MAX_HEAD_SIZE && (!is_causal || query.sym_size(2) == key.sym_size(2));
        case at::SDPBackend::efficient_attention:
            return context.userEnabledMemEfficientSDP() && (is_16_bit || query.scalar_type() == c10::kFloat) && can_be_fused() && has_aligned_heads();
        case at::SDPBackend::cudnn_attention:
            return context.userEnabledCuDNNSDP() && is_16_bit && can_be_fused() && has_aligned_heads() && query.sym_size(3) <= MAX_HEAD_SIZE;
        default:
            return false;
        }
    }
};

static int64_t choose_attention(const at::Tensor &query, const at::Tensor &key, const at::Tensor &value, const std::optional<at::Tensor> &mask,
                                double dropout, bool is_causal, std::optional<double>, bool has_groups) {
    Attention attention{query, key, value, mask && mask->defined(), is_causal, has_groups};
    // Where the CPU has no fused kernel, this is quicker, and rounds as the CPU does.
    bool is_unfused_on_cpu = dropout > 0 || (attention.has_mask && mask->requires_grad());
    if (is_unfused_on_cpu && attention.can_use(at::SDPBackend::math)) return int64_t(at::SDPBackend::math);
    for (at::SDPBackend backend : at::globalContext().sDPPriorityOrder())
        if (attention.can_use(backend)) return int64_t(backend);
    TORCH_CHECK(false, "No available kernel. Aborting execution.");
}

void install_attention() {
    at::native::_fused_sdp_choice_stub.set_cuda_dispatch_ptr(choose_attention);
    auto *aten = new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::CUDA, __FILE__, __LINE__);
    aten->impl("_fused_sdp_choice", TORCH_FN(choose_attention));
}

// torch.backends.cuda.can_use_flash_attention and its kin.
EXPORT bool allcheck_can_attend(int backend, c10::TensorImpl *query, c10::TensorImpl *key, c10::TensorImpl *value, bool has_mask, bool is_causal,
                                bool has_groups) {
    auto wrap = [](c10::TensorImpl *impl) { return at::Tensor(c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>::reclaim_copy(impl)); };
    try {
        return Attention{wrap(query), wrap(key), wrap(value), has_mask, is_causal, has_groups}.can_use(at::SDPBackend(backend));
    } catch (const std::exception &) { // a symbolic size that depends on data
        return false;
    }
}

} // namespace allcheck
