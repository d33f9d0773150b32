// The usual case of efficient attention, which float32 models take: no dropout, and one head size. It spares each layer two calls of Python.
// ops_attention.py has the whole op, and the same results.
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/_scaled_dot_product_flash_attention_for_cpu.h>
#include <ATen/ops/_scaled_dot_product_flash_attention_for_cpu_backward.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>

#include "python.h"

namespace allcheck {

// Each head's log-sum-exp is padded to a multiple of this.
constexpr int64_t LOG_SUM_UNIT = 32;

static bool is_usual(const at::Tensor &query, const at::Tensor &value, double dropout) {
    return dropout == 0 && query.size(-1) == value.size(-1) && query.numel() > 0 && value.numel() > 0;
}

static at::Tensor by_sequence(const at::Tensor &result) { return result.transpose(1, 2).contiguous().transpose(1, 2); }

// Returns the results, or none if the case is not the usual one.
using Attempt = torch::jit::Stack (*)(c10::ArrayRef<c10::IValue> arguments);

static torch::jit::Stack try_forward(c10::ArrayRef<c10::IValue> given) {
    enum { QUERY, KEY, VALUE, BIAS, NEEDS_LOG_SUM, DROPOUT, IS_CAUSAL, SCALE };
    const at::Tensor &query = given[QUERY].toTensor(), &key = given[KEY].toTensor(), &value = given[VALUE].toTensor();
    if (!is_usual(query, value, given[DROPOUT].toDouble())) return {};
    auto [output, log_sum] = at::_scaled_dot_product_flash_attention_for_cpu(query, key, value, 0, given[IS_CAUSAL].toBool(),
                                                                             given[BIAS].toOptional<at::Tensor>(), given[SCALE].toOptional<double>());
    int64_t padding = (LOG_SUM_UNIT - query.size(2) % LOG_SUM_UNIT) % LOG_SUM_UNIT;
    auto no_seed = []() -> at::Tensor { return at::empty({}, c10::kLong).zero_(); };
    return {by_sequence(output), at::constant_pad_nd(log_sum, {0, padding}).contiguous(), no_seed(), no_seed()};
}

static torch::jit::Stack try_backward(c10::ArrayRef<c10::IValue> given) {
    enum { GRADIENT, QUERY, KEY, VALUE, BIAS, OUTPUT, LOG_SUM, SEED, OFFSET, DROPOUT, IS_NEEDED, IS_CAUSAL, SCALE };
    const at::Tensor &query = given[QUERY].toTensor(), &key = given[KEY].toTensor(), &value = given[VALUE].toTensor();
    std::optional<at::Tensor> bias = given[BIAS].toOptional<at::Tensor>();
    if (bias && !bias->defined()) bias.reset();
    bool needs_bias = bias && given[IS_NEEDED].toBoolList().get(3);
    if (needs_bias || !is_usual(query, value, given[DROPOUT].toDouble())) return {};
    auto [of_query, of_key, of_value] = at::_scaled_dot_product_flash_attention_for_cpu_backward(
        given[GRADIENT].toTensor(), query, key, value, given[OUTPUT].toTensor(), given[LOG_SUM].toTensor().narrow(2, 0, query.size(2)), 0,
        given[IS_CAUSAL].toBool(), bias, given[SCALE].toOptional<double>());
    return {by_sequence(of_query), by_sequence(of_key), by_sequence(of_value), at::Tensor()};
}

struct QuickKernel final : c10::OperatorKernel {
    QuickKernel(Attempt attempt, c10::SafeKernelFunction general) : attempt(attempt), general(std::move(general)) {}

    void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet keys, torch::jit::Stack *stack) const {
        at::AutoDispatchBelowADInplaceOrView below_autograd;
        size_t count = op.schema().arguments().size();
        torch::jit::Stack results = attempt(torch::jit::last(*stack, count));
        if (results.empty()) return general.callBoxed(op, keys, stack);
        torch::jit::drop(*stack, count);
        std::move(results.begin(), results.end(), std::back_inserter(*stack));
    }

    Attempt attempt;
    c10::SafeKernelFunction general;
};

static void put_before_general_kernel(const char *name, Attempt attempt) {
    c10::Dispatcher &dispatcher = c10::Dispatcher::singleton();
    c10::OperatorHandle op = dispatcher.findSchemaOrThrow(name, "");
    auto kernel = c10::BoxedKernel::makeFromFunctor(std::make_unique<QuickKernel>(attempt, op.getComputedKernelForDispatchKey(c10::DispatchKey::CUDA)));
    new c10::RegistrationHandleRAII(dispatcher.registerImpl(op.operator_name(), c10::DispatchKey::CUDA,
                                                            c10::KernelFunction::makeFromBoxedKernel(std::move(kernel)), std::nullopt, nullptr, "allcheck"));
}

// It is called once, after Python has registered its kernels.
EXPORT void allcheck_install_quick_attention() {
    put_before_general_kernel("aten::_scaled_dot_product_efficient_attention", try_forward);
    put_before_general_kernel("aten::_scaled_dot_product_efficient_attention_backward", try_backward);
}

} // namespace allcheck
