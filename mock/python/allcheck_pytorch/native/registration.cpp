#include "registration.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/_reshape_alias_cpu_dispatch.h>
#include <ATen/ops/as_strided_cpu_dispatch.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/view_cpu_dispatch.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include "attention.h"
#include "device.h"
#include "kernel.h"
#include "memory.h"
#include "python.h"

namespace allcheck {

struct RuledKernel final : c10::OperatorKernel {
    explicit RuledKernel(OpRule rule) : rule(std::move(rule)) {}
    void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet, torch::jit::Stack *stack) const { run_op(op, rule, stack); }
    OpRule rule;
};

// Serves an op that is defined later, such as an extension's, and has no kernel for CUDA.
static void run_unknown_op(const c10::OperatorHandle &op, torch::jit::Stack *stack) { run_op(op, OpRule(op, c10::DispatchKey::CPU), stack); }

static void refuse_quantized(const c10::OperatorHandle &op, torch::jit::Stack *) { refuse((op.schema().name() + " on a quantized tensor").c_str()); }

static const c10::DispatchKeySet cuda_keys(c10::DispatchKey::CUDA);

static at::Tensor empty(c10::IntArrayRef size, std::optional<c10::ScalarType> dtype, std::optional<c10::Layout>, std::optional<c10::Device> device,
                        std::optional<bool> pin_memory, std::optional<c10::MemoryFormat> format) {
    TORCH_CHECK(!pin_memory.value_or(false), "Only dense CPU tensors can be pinned");
    c10::DeviceGuard on_device(device.value_or(c10::kCUDA));
    return at::detail::empty_generic(size, device_allocator(), cuda_keys, c10::dtype_or_default(dtype), format);
}

static at::Tensor empty_strided(c10::IntArrayRef size, c10::IntArrayRef stride, std::optional<c10::ScalarType> dtype, std::optional<c10::Layout>,
                                std::optional<c10::Device> device, std::optional<bool> pin_memory) {
    TORCH_CHECK(!pin_memory.value_or(false), "Only dense CPU tensors can be pinned");
    c10::DeviceGuard on_device(device.value_or(c10::kCUDA));
    return at::detail::empty_strided_generic(size, stride, device_allocator(), cuda_keys, c10::dtype_or_default(dtype));
}

// The CPU's kernel takes no generator, and so would draw from the one that the CPU's own ops share among threads.
static std::tuple<at::Tensor, at::Tensor> native_dropout(const at::Tensor &input, double p, std::optional<bool> train) {
    at::AutoDispatchBelowADInplaceOrView below_autograd;
    at::Tensor mask = at::empty_like(input, input.options().dtype(c10::kBool));
    if (!train.value_or(true)) return {input.clone(), mask.fill_(true)};
    mask.bernoulli_(1 - p);
    return {input.mul(mask).mul_(p == 1 ? 0 : 1 / (1 - p)), mask};
}

// As on a GPU, the value may be on any device.
static at::Tensor &fill_with_tensor(at::Tensor &tensor, const at::Tensor &value) {
    TORCH_CHECK(value.dim() == 0, "fill_ only supports 0-dimension value tensor but got tensor with ", value.dim(), " dimensions.");
    at::AutoDispatchBelowADInplaceOrView below_autograd;
    if (tensor.device() != value.device()) return tensor.fill_(value.item());
    return copy(tensor, value.is_alias_of(tensor) ? value.clone() : value, false);
}

static void record_tensor_stream(at::Tensor &tensor, c10::Stream stream) { record_stream(tensor.storage().data_ptr(), stream); }

// UntypedStorage.resize_, whose own code calls CUDA. It keeps the bytes that fit.
static void resize_storage(const at::Tensor &tensor, int64_t size) {
    const c10::Storage &storage = tensor.storage();
    TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
    TORCH_CHECK(size >= 0, "a storage cannot have ", size, " bytes");
    check_resize(*storage.unsafeGetStorageImpl());
    c10::DeviceGuard on_device(storage.device());
    c10::DataPtr bytes = device_allocator()->allocate(size);
    c10::Storage resized(c10::Storage::use_byte_size_t(), size, std::move(bytes), device_allocator(), true);
    if (int64_t kept = std::min<int64_t>(size, storage.nbytes())) {
        auto first_bytes = [&](const c10::Storage &whole) {
            at::Tensor part = at::detail::make_tensor<c10::TensorImpl>(c10::Storage(whole), cuda_keys, c10::scalarTypeToTypeMeta(c10::kByte));
            part.unsafeGetTensorImpl()->set_sizes_contiguous({kept});
            return part;
        };
        at::Tensor to = first_bytes(resized);
        copy(to, first_bytes(storage), false);
    }
    storage.set_data_ptr_noswap(resized.set_data_ptr(c10::DataPtr(nullptr, storage.device())));
    storage.set_nbytes(size);
}

struct SilentHandler final : c10::WarningHandler {
    void process(const c10::Warning &) override {}
};

// The registration lasts as long as the process.
static void keep(c10::RegistrationHandleRAII registration) { new c10::RegistrationHandleRAII(std::move(registration)); }

static void install_for_every_op() {
    using c10::DispatchKey;
    c10::Dispatcher &dispatcher = c10::Dispatcher::singleton();
    auto put = [&](const c10::OperatorName &name, c10::DispatchKey key, c10::KernelFunction kernel) {
        keep(dispatcher.registerImpl(name, key, std::move(kernel), std::nullopt, nullptr, "allcheck"));
    };
    for (const c10::OperatorName &name : dispatcher.getAllOpNames()) {
        std::optional<c10::OperatorHandle> op = dispatcher.findSchema(name);
        bool is_collective = name.name.starts_with("c10d::") || name.name.starts_with("_c10d_functional") || name.name.starts_with("_dtensor::");
        if (!op || is_collective) continue;
        for (DispatchKey host_key : {DispatchKey::CPU, DispatchKey::SparseCPU, DispatchKey::SparseCsrCPU, DispatchKey::NestedTensorCPU}) {
            DispatchKey key = cuda_key_like(host_key);
            if (host_key != DispatchKey::CPU && !op->hasKernelForDispatchKey(host_key) && !op->hasKernelForDispatchKey(key)) continue;
            auto kernel = std::make_unique<RuledKernel>(OpRule(*op, host_key));
            if (kernel->rule.treatment != Treatment::LEAVE)
                put(name, key, c10::KernelFunction::makeFromBoxedKernel(c10::BoxedKernel::makeFromFunctor(std::move(kernel))));
        }
        if (op->hasKernelForDispatchKey(DispatchKey::QuantizedCUDA))
            put(name, DispatchKey::QuantizedCUDA, c10::KernelFunction::makeFromBoxedFunction<&refuse_quantized>());
    }
    keep(dispatcher.registerFallback(DispatchKey::CUDA, c10::KernelFunction::makeFromBoxedFunction<&run_unknown_op>(), "allcheck"));
    keep(dispatcher.registerFallback(DispatchKey::QuantizedCUDA, c10::KernelFunction::makeFromBoxedFunction<&refuse_quantized>(), "allcheck"));
}

static torch::Library &new_library(const char *name_space) {
    return *new torch::Library(torch::Library::IMPL, name_space, c10::DispatchKey::CUDA, __FILE__, __LINE__);
}

void install_kernels() {
    SilentHandler silent; // torch warns of a kernel that is put over another
    c10::WarningUtils::WarningHandlerGuard quiet(&silent);
    install_for_every_op();
    install_attention();

    torch::Library &aten = new_library("aten");
    aten.impl("empty.memory_format", TORCH_FN(empty));
    aten.impl("empty_strided", TORCH_FN(empty_strided));
    aten.impl("copy_", TORCH_FN(copy));
    // These pass through as the other views do, but are called so often that they are spared the boxing.
    aten.impl("view", TORCH_FN(at::cpu::view_symint));
    aten.impl("as_strided", TORCH_FN(at::cpu::as_strided_symint));
    aten.impl("_reshape_alias", TORCH_FN(at::cpu::_reshape_alias_symint));
    aten.impl("native_dropout", TORCH_FN(native_dropout));
    aten.impl("fill_.Tensor", TORCH_FN(fill_with_tensor));
    aten.impl("record_stream", TORCH_FN(record_tensor_stream));
    new_library("inductor").impl("resize_storage_bytes_", TORCH_FN(resize_storage));
}

} // namespace allcheck
