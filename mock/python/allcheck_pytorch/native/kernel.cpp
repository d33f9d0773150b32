#include "kernel.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/record_function.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/ScopeExit.h>

#include <cstring>
#include <span>

#include "device.h"
#include "generator.h"
#include "host_copies.h"
#include "host_view.h"
#include "memory.h"
#include "pinned.h"
#include "python.h"

namespace allcheck {

using Arguments = std::span<c10::IValue>;

// While one exists, the ops that a CPU kernel calls are neither recorded by autograd nor cast.
struct PlainDispatch {
    at::AutoDispatchBelowADInplaceOrView below_autograd;
    c10::impl::ExcludeDispatchKeyGuard no_autocast{c10::autocast_dispatch_keyset};
};

// Where the arguments of a call are.
struct Placement {
    std::optional<c10::Device> device;
    // Another device, which a GPU would not take beside the first.
    std::optional<c10::Device> other;
    // A mask among its indices makes the host wait, as does a copy of them from the CPU.
    bool has_index_that_syncs = false;

    void add(c10::Device found) {
        if (!device && found.is_cuda()) device = found;
        else if (found != device) other = found;
    }
};

static Placement place(const OpRule &rule, Arguments arguments) {
    Placement placement;
    for (size_t i = 0; i < arguments.size(); i++) {
        const c10::IValue &argument = arguments[i];
        if (argument.isDevice() && argument.toDevice().is_cuda()) placement.add({c10::kCUDA, checked_index(argument.toDevice())});
        if (argument.isStorage()) placement.add(argument.toStorage().device());
        for_each_tensor(argument, [&](const at::Tensor &tensor) {
            const ArgumentRule &allowed = rule.arguments[i];
            bool is_scalar = argument.isTensor() && !allowed.is_written && tensor.dim() == 0;
            if (!tensor.is_cpu() || !(is_scalar || allowed.may_be_on_cpu)) placement.add(tensor.device());
            if (allowed.may_be_on_cpu && (tensor.is_cpu() || tensor.scalar_type() == c10::kBool)) placement.has_index_that_syncs = true;
        });
    }
    return placement;
}

// Has the CPU's kernel draw from the CUDA generator that the call names, or else from the device's own.
static void run_random_kernel(const c10::OperatorHandle &op, const OpRule &rule, c10::DeviceIndex device, Arguments arguments, torch::jit::Stack *stack) {
    std::optional<int> position = op.schema().argumentIndexWithName("generator");
    if (position) {
        c10::IValue &given = arguments[*position];
        bool is_given = given.isGenerator() && given.toGenerator().defined();
        given = at::detail::createCPUGenerator(take_seed(is_given ? given.toGenerator() : default_generator(device)));
        rule.host_kernel(op, rule.host_keys, stack);
        return;
    }
    static auto &lock = *new std::recursive_mutex;
    std::lock_guard hold(lock);
    at::Generator borrowed = at::detail::getDefaultCPUGenerator();
    auto give_back = c10::make_scope_exit([&, state = borrowed.get_state()] { borrowed.set_state(state); });
    borrowed.set_current_seed(take_seed(default_generator(device)));
    rule.host_kernel(op, rule.host_keys, stack);
}

// A GPU would fault on a tensor whose storage has been resized to nothing, as FSDP's are between their uses.
static void check_has_bytes(const at::Tensor &tensor, const char *op) {
    bool is_freed = tensor.is_cuda() && tensor.numel() > 0 && tensor.storage().nbytes() == 0 && !tensor._is_zerotensor();
    TORCH_CHECK(!is_freed, "CUDA error: an illegal memory access was encountered: ", op, " was given a tensor whose storage has been freed");
}

// Notes the kernel's uses of the tensors that it is given, reports a race, and waits for the collectives that it needs.
static void use_arguments(const OpRule &rule, const HostView &view, c10::Stream stream) {
    for (const HostView::Viewed &viewed : view.viewed()) check_has_bytes(viewed.given, rule.name);
    Conflicts conflicts;
    {
        std::lock_guard hold(state_lock());
        Point point = state_of(stream).issue();
        for (const HostView::Viewed &viewed : view.viewed())
            if (viewed.given.is_cuda()) note_use(*viewed.given.unsafeGetTensorImpl(), point, viewed.is_written, rule.name, conflicts);
    }
    conflicts.resolve();
}

static void use_results(const OpRule &rule, const HostView &view, c10::Stream stream) {
    if (view.created().empty()) return;
    Conflicts conflicts;
    {
        std::lock_guard hold(state_lock());
        Point point = state_of(stream).issue();
        for (const at::Tensor &result : view.created()) note_use(*result.unsafeGetTensorImpl(), point, true, rule.name, conflicts);
    }
    conflicts.resolve();
}

static void run_on_host(const c10::OperatorHandle &op, const OpRule &rule, const Placement &placement, torch::jit::Stack *stack) {
    c10::DeviceIndex device = placement.device ? placement.device->index() : current_device();
    c10::Stream stream = current_stream(device);
    Arguments arguments = std::span(*stack).last(rule.arguments.size());
    HostView view(device);
    for (size_t i = 0; i < arguments.size(); i++) {
        c10::IValue &argument = arguments[i];
        if (argument.isDevice() && argument.toDevice().is_cuda()) argument = c10::Device(c10::kCPU);
        else if (argument.isStorage()) argument = view.to_host(argument.toStorage());
        else replace_tensors(argument, [&](const at::Tensor &tensor) { return view.to_host(tensor, rule.arguments[i].is_written); });
    }
    if (rule.touches_data) use_arguments(rule, view, stream);
    if (!rule.touches_data && std::string_view(rule.name) == "resize_") await_results(*view.viewed()[0].given.storage().unsafeGetStorageImpl());
    if (rule.syncs_host || placement.has_index_that_syncs) make_host_wait(end_of(stream));

    {
        PlainDispatch plain;
        if (rule.is_random) run_random_kernel(op, rule, device, arguments, stack);
        else rule.host_kernel(op, rule.host_keys, stack);
    }
    view.write_back();
    for (c10::IValue &result : std::span(*stack).last(op.schema().returns().size()))
        replace_tensors(result, [&](const at::Tensor &tensor) { return view.to_device(tensor); });
    if (rule.touches_data) use_results(rule, view, stream);
    if (rule.syncs_host && !view.created().empty()) make_host_wait(end_of(stream));
}

void run_op(const c10::OperatorHandle &op, const OpRule &rule, torch::jit::Stack *stack) {
    if (rule.treatment == Treatment::LEAVE || rule.treatment == Treatment::REFUSE) refuse((op.schema().name() + ", which has no kernel for the CPU").c_str());
    Placement placement = place(rule, std::span(*stack).last(rule.arguments.size()));
    if (rule.treatment == Treatment::PASS_THROUGH) {
        c10::OptionalDeviceGuard on_device(placement.device); // torch makes a sparse tensor on the current device
        return op.redispatchBoxed(rule.host_keys, stack);
    }
    if (!placement.other) return run_on_host(op, rule, placement, stack);
    TORCH_CHECK(placement.device || !rule.is_random, "Expected a '", placement.other->type(), "' device type for generator but found 'cuda'");
    TORCH_CHECK(rule.is_composite, "Expected all tensors to be on the same device, but found at least two devices, ",
                placement.device.value_or(c10::Device(c10::kCUDA)), " and ", *placement.other, "! (in ", op.schema().name(), ")");
    op.redispatchBoxed(rule.host_keys, stack);
}

static bool is_plain(const at::Tensor &tensor) {
    return tensor.has_storage() && tensor.is_contiguous() && !tensor.is_conj() && !tensor.is_neg() && !tensor._is_zerotensor();
}

static void copy_on_host(const at::Tensor &to, const at::Tensor &from, c10::DeviceIndex device) {
    check_has_bytes(to, "copy_");
    check_has_bytes(from, "copy_");
    bool is_alike = to.dtype() == from.dtype() && to.sizes() == from.sizes() && is_plain(to) && is_plain(from);
    if (is_alike && to.numel() > 0 && !from.is_meta() && to.storage().data() != from.storage().data()) {
        std::memmove(to.mutable_data_ptr(), from.const_data_ptr(), to.nbytes());
        return;
    }
    HostView view(device);
    PlainDispatch plain;
    // This is the stream's work, and no use of a pinned tensor by the host.
    std::optional<at::DisableRecordFunctionGuard> unwatched;
    if (to.is_cpu() || from.is_cpu()) unwatched.emplace();
    view.to_host(to, true).copy_(view.to_host(from, false));
}

// As in torch's CUDA kernel, a copy between GPUs runs on the source's stream, and the two current streams wait for each other.
at::Tensor &copy(at::Tensor &to, const at::Tensor &from, bool non_blocking) {
    if (to.is_same(from) || to.is_meta()) return to;
    c10::Stream stream = current_stream((from.is_cuda() ? from : to).device().index());
    bool is_between_gpus = to.is_cuda() && from.is_cuda() && to.device() != from.device();
    if (is_between_gpus) make_stream_wait(stream, end_of(current_stream(to.device().index())));

    Conflicts conflicts;
    Point point;
    {
        std::lock_guard hold(state_lock());
        point = state_of(stream).issue();
        if (from.is_cuda()) note_use(*from.unsafeGetTensorImpl(), point, false, to.is_cuda() ? "copy_" : "a copy to the CPU", conflicts);
        if (to.is_cuda()) note_use(*to.unsafeGetTensorImpl(), point, true, "copy_", conflicts);
    }
    conflicts.resolve();
    if (is_between_gpus) make_stream_wait(current_stream(to.device().index()), end_of(stream));
    // CUDA waits for a copy to pageable memory, whatever it is asked. One to a tensor with gaps goes by way of such memory.
    bool is_to_pageable = to.is_cpu() && !(to.is_non_overlapping_and_dense() && is_pinned(to.const_data_ptr()));
    if ((!non_blocking && to.is_cuda() != from.is_cuda()) || is_to_pageable) make_host_wait(end_of(stream));
    else if (to.is_cpu()) note_copy_to_host(to, point);

    copy_on_host(to, from, stream.device_index());
    return to;
}

} // namespace allcheck
