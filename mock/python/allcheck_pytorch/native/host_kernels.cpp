#include "host_kernels.h"

#include <set>
#include <span>

#include "host_view.h"

namespace allcheck {

// CUDA has these for 16-bit floats, and the CPU lacks them for at least one such type.
static const std::set<std::string_view> ops_computed_in_float32 = {
    "_fft_c2c", "_fft_c2r", "_fft_r2c", "avg_pool3d", "avg_pool3d_backward", "multi_margin_loss", "multi_margin_loss_backward",
    "multilabel_margin_loss_forward", "multilabel_margin_loss_backward", "rrelu_with_noise", "rrelu_with_noise_", "_upsample_bicubic2d_aa",
    "_upsample_bicubic2d_aa_backward", "_upsample_bilinear2d_aa", "_upsample_bilinear2d_aa_backward",
};

static const std::set<std::string_view> ops_of_cublas = {"addbmm", "addmm", "addmv", "baddbmm", "bmm", "dot", "mm", "mv", "vdot"};

static std::span<c10::IValue> arguments_of(const c10::OperatorHandle &op, torch::jit::Stack *stack) {
    return std::span(*stack).last(op.schema().arguments().size());
}

static void call_cpu_kernel(const c10::OperatorHandle &op, c10::DispatchKeySet keys, torch::jit::Stack *stack) { op.redispatchBoxed(keys, stack); }

static void reject_integers(const c10::OperatorHandle &op, c10::DispatchKeySet keys, torch::jit::Stack *stack) {
    const at::Tensor &factor = arguments_of(op, stack)[1].toTensor();
    TORCH_CHECK_NOT_IMPLEMENTED(factor.numel() == 0 || !c10::isIntegralType(factor.scalar_type(), true), '"', op.schema().name(),
                                "\" on CUDA is not implemented for '", factor.scalar_type(), "'");
    op.redispatchBoxed(keys, stack);
}

// The arguments begin with (self, dim, half_to_float).
static void softmax(const c10::OperatorHandle &op, c10::DispatchKeySet keys, torch::jit::Stack *stack) {
    std::span<c10::IValue> arguments = arguments_of(op, stack);
    if (arguments[2].toBool()) {
        arguments[0] = arguments[0].toTensor().to(c10::kFloat);
        arguments[2] = false;
    }
    op.redispatchBoxed(keys, stack);
}

// The arguments begin with (grad_output, output, dim, input_dtype), and the gradient has that last type.
static void softmax_backward(const c10::OperatorHandle &op, c10::DispatchKeySet keys, torch::jit::Stack *stack) {
    std::span<c10::IValue> arguments = arguments_of(op, stack);
    c10::ScalarType computed = arguments[0].toTensor().scalar_type(), wanted = arguments[3].toScalarType();
    arguments[3] = computed;
    op.redispatchBoxed(keys, stack);
    if (computed != wanted) stack->back() = stack->back().toTensor().to(wanted);
}

// Mixtures of experts count their tokens with it. The counts have the input's type.
static void histogram(const c10::OperatorHandle &op, c10::DispatchKeySet keys, torch::jit::Stack *stack) {
    c10::IValue &input = arguments_of(op, stack)[0];
    c10::ScalarType given = input.toTensor().scalar_type();
    if (!c10::isIntegralType(given, false) || !op.schema().overload_name().empty()) return op.redispatchBoxed(keys, stack);
    input = input.toTensor().to(c10::kDouble);
    op.redispatchBoxed(keys, stack);
    stack->back() = stack->back().toTensor().to(given);
}

// The kernel keeps what its backward pass needs only if an input asks for a gradient, which a view on the host does not.
static void sparse_reduction(const c10::OperatorHandle &op, c10::DispatchKeySet keys, torch::jit::Stack *stack) {
    arguments_of(op, stack)[1].toTensor().set_requires_grad(true);
    op.redispatchBoxed(keys, stack);
}

static void compute_in_float32(const c10::OperatorHandle &op, c10::DispatchKeySet keys, torch::jit::Stack *stack) {
    std::optional<c10::ScalarType> narrow;
    // Each argument that is to be written, after its wide copy.
    std::vector<std::pair<at::Tensor, at::Tensor>> written;
    std::span<c10::IValue> arguments = arguments_of(op, stack);
    for (size_t i = 0; i < arguments.size(); i++) {
        replace_tensors(arguments[i], [&](const at::Tensor &given) {
            c10::ScalarType real = c10::toRealValueType(given.scalar_type());
            if (real != c10::kHalf && real != c10::kBFloat16) return given;
            narrow = real;
            at::Tensor wide = given.to(given.is_complex() ? c10::kComplexFloat : c10::kFloat);
            const c10::AliasInfo *alias = op.schema().arguments()[i].alias_info();
            if (alias != nullptr && alias->isWrite()) written.emplace_back(wide, given);
            return wide;
        });
    }
    op.redispatchBoxed(keys, stack);
    if (!narrow) return;
    for (auto &[wide, given] : written) given.resize_(wide.sizes()).copy_(wide);
    for (c10::IValue &result : std::span(*stack).last(op.schema().returns().size())) {
        replace_tensors(result, [&](const at::Tensor &computed) {
            for (auto &[wide, given] : written)
                if (wide.is_same(computed)) return given;
            if (computed.is_complex()) return computed.to(c10::toComplexType(*narrow));
            return computed.is_floating_point() ? computed.to(*narrow) : computed;
        });
    }
}

HostKernel host_kernel_of(std::string_view name, c10::DispatchKey host_key) {
    if (name == "_sparse_mm_reduce_impl") return sparse_reduction;
    if (host_key != c10::DispatchKey::CPU) return call_cpu_kernel;
    if (ops_of_cublas.contains(name)) return reject_integers;
    if (name == "histc") return histogram;
    if (name == "_softmax" || name == "_log_softmax") return softmax;
    if (name == "_softmax_backward_data" || name == "_log_softmax_backward_data") return softmax_backward;
    return ops_computed_in_float32.contains(name) ? compute_in_float32 : call_cpu_kernel;
}

} // namespace allcheck
