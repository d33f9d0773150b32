#include "host_copies.h"

#include <ATen/record_function.h>

#include <deque>

#include "extent.h"
#include "host_view.h"
#include "op_rules.h"
#include "python.h"

namespace allcheck {

// Past this, the oldest are forgotten. That can only hide a mistake.
constexpr size_t MAX_HOST_COPIES = 256;

struct HostCopy {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;
    Extent extent;
    Point point;

    bool is_over() const { return point.time <= point.stream->synced || storage.expired(); }
};

// The state's lock guards both. The watcher is registered while there are copies.
static auto &host_copies = *new std::deque<HostCopy>;
static std::optional<at::CallbackHandle> watcher;

// Returns whether a copy may still be filling some of the tensor.
static bool is_being_filled(const at::Tensor &tensor) {
    const c10::TensorImpl &impl = *tensor.unsafeGetTensorImpl();
    if (!tensor.is_cpu() || !impl.has_storage() || impl.has_symbolic_sizes_strides() || tensor.is_nested()) return false;
    const c10::StorageImpl *storage = impl.unsafe_storage().unsafeGetStorageImpl();
    auto fills = [&](const HostCopy &copy) { return copy.storage._unsafe_get_target() == storage && impl.numel() > 0 && copy.extent.overlaps(Extent(impl)); };
    std::lock_guard hold(state_lock());
    return std::any_of(host_copies.begin(), host_copies.end(), fills);
}

// Returns whether any copy is left.
static bool forget_finished_copies() {
    std::lock_guard hold(state_lock());
    std::erase_if(host_copies, [](const HostCopy &copy) { return copy.is_over(); });
    if (host_copies.empty() && watcher) at::removeCallback(*std::exchange(watcher, std::nullopt));
    return !host_copies.empty();
}

// Returns the name under which a call uses the data of its tensors, or null if it leaves that to other ops or needs no data.
static const char *name_as_user_of_data(const at::RecordFunction &call) {
    std::optional<c10::OperatorName> name = call.operator_name();
    if (!name || !(name->name.starts_with("aten::") || name->name.starts_with("c10d::"))) return nullptr;
    // tolist() calls this on the program's tensor. numpy(), which reads nothing yet, calls it on an alias that Python never sees.
    if (name->name == "aten::resolve_conj") return call.inputs()[0].toTensor().unsafeGetTensorImpl()->pyobj_slot()->load_pyobj() ? "tolist" : nullptr;
    OpRule rule(*c10::Dispatcher::singleton().findSchema(*name), c10::DispatchKey::CPU);
    return rule.treatment == Treatment::ON_HOST && rule.touches_data ? rule.name : nullptr;
}

static std::unique_ptr<at::ObserverContext> watch(const at::RecordFunction &call) {
    if (!forget_finished_copies()) return nullptr;
    bool is_early = false, is_on_stream = false;
    for (const c10::IValue &argument : call.inputs()) {
        for_each_tensor(argument, [&](const at::Tensor &tensor) {
            is_on_stream |= tensor.is_cuda();
            is_early |= is_being_filled(tensor);
        });
    }
    const char *op = is_early && !is_on_stream ? name_as_user_of_data(call) : nullptr;
    if (op != nullptr) python.report_early_use(op);
    return nullptr;
}

void note_copy_to_host(const at::Tensor &to, Point point) {
    if (to.numel() == 0) return;
    HostCopy copy{to.storage().getWeakStorageImpl(), Extent(*to.unsafeGetTensorImpl()), point};
    std::lock_guard hold(state_lock());
    if (host_copies.size() == MAX_HOST_COPIES) host_copies.pop_front();
    host_copies.push_back(std::move(copy));
    if (!watcher) watcher = at::addGlobalCallback(at::RecordFunctionCallback(watch).needsInputs(true).scopes({at::RecordScope::FUNCTION}));
}

} // namespace allcheck
