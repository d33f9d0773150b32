#include "other_backends.h"

#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

#include <span>

#include "host_view.h"
#include "memory.h"
#include "python.h"

namespace allcheck {

// Gloo's work on views of CUDA tensors, whose results are those tensors.
class StagedWork final : public c10d::Work {
  public:
    StagedWork(c10::intrusive_ptr<c10d::Work> work, std::shared_ptr<HostView> view)
        : Work(-1, work->retrieveOpType()), work_(std::move(work)), view_(std::move(view)) {}

    bool isCompleted() override { return work_->isCompleted(); }
    bool isSuccess() const override { return work_->isSuccess(); }
    std::exception_ptr exception() const override { return work_->exception(); }
    int sourceRank() const override { return work_->sourceRank(); }
    bool wait(std::chrono::milliseconds timeout) override { return work_->wait(timeout); }
    void abort() override { work_->abort(); }
    uint64_t getSequencenumber() const override { return work_->getSequencenumber(); }

    std::vector<at::Tensor> result() override {
        std::vector<at::Tensor> results = work_->result();
        for (at::Tensor &result : results) result = given_as(*view_, result);
        return results;
    }

    c10::intrusive_ptr<c10::ivalue::Future> getFuture() override {
        c10::intrusive_ptr<c10::ivalue::Future> on_host = work_->getFuture();
        auto on_device = [view = view_](c10::ivalue::Future &done) {
            c10::IValue results = done.value();
            replace_tensors(results, [&](const at::Tensor &result) { return given_as(*view, result); });
            return results;
        };
        return on_host->then(on_device, on_host->elementType());
    }

    static at::Tensor given_as(const HostView &view, const at::Tensor &host) {
        for (const HostView::Viewed &viewed : view.viewed())
            if (viewed.host.is_same(host)) return viewed.given;
        return host;
    }

  private:
    c10::intrusive_ptr<c10d::Work> work_;
    std::shared_ptr<HostView> view_;
};

template <class Class> static c10::intrusive_ptr<Class> as_object(const c10::IValue &value) {
    bool is_one = value.isObject() && value.type() == c10::getCustomClassType<c10::intrusive_ptr<Class>>();
    return is_one ? value.toCustomClass<Class>() : nullptr;
}

// Returns "" if the group has no backend for the device.
static std::string backend_name(c10d::ProcessGroup &group, c10::DeviceType type) {
    return group.hasBackendForDeviceType(type) ? group.getBackend(type)->getBackendName() : "";
}

// Gloo copies a CUDA tensor to the host after the current stream's work, so the host waits for that here.
static void run_on_gloo(const c10::OperatorHandle &op, c10::DeviceIndex device, c10::DispatchKeySet keys, torch::jit::Stack *stack) {
    bool is_barrier = op.schema().name() == "c10d::barrier" || op.schema().name() == "c10d::monitored_barrier_";
    if (!is_barrier) make_host_wait(end_of(current_stream(device))); // a barrier's tensor only chooses the backend
    auto view = std::make_shared<HostView>(device);
    for (c10::IValue &argument : std::span(*stack).last(op.schema().arguments().size())) {
        replace_tensors(argument, [&](const at::Tensor &tensor) {
            at::Tensor host = view->to_host(tensor, false);
            if (tensor.is_cuda()) await_results(*tensor.storage().unsafeGetStorageImpl());
            return host;
        });
    }
    op.redispatchBoxed(keys, stack);
    for (c10::IValue &result : std::span(*stack).last(op.schema().returns().size())) {
        replace_tensors(result, [&](const at::Tensor &host) { return StagedWork::given_as(*view, host); });
        auto work = as_object<c10d::Work>(result);
        if (!work) continue;
        if (work->retrieveOpType() != c10d::OpType::SEND && work->retrieveOpType() != c10d::OpType::RECV)
            work->getFuture()->addCallback([view](c10::ivalue::Future &) {}); // the tensors must outlive a work that is dropped
        result = c10::intrusive_ptr<c10d::Work>(c10::make_intrusive<StagedWork>(work, view));
    }
}

static void route_collective(const c10::OperatorHandle &op, c10::DispatchKeySet keys, torch::jit::Stack *stack) {
    c10::intrusive_ptr<c10d::ProcessGroup> group;
    std::optional<c10::DeviceIndex> device;
    for (const c10::IValue &argument : std::span(*stack).last(op.schema().arguments().size())) {
        if (!group) group = as_object<c10d::ProcessGroup>(argument);
        for_each_tensor(argument, [&](const at::Tensor &tensor) {
            if (tensor.is_cuda()) device = tensor.device().index();
        });
    }
    keys = keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, c10::DispatchKey::BackendSelect);
    if (group && device && backend_name(*group, c10::kCUDA) == "gloo")
        return run_on_gloo(op, *device, keys.remove_backend(c10::BackendComponent::CUDABit).add(c10::DispatchKeySet(c10::DispatchKey::CPU)), stack);

    bool is_on_cpu = group && !device && keys.has_backend(c10::BackendComponent::CPUBit) && !keys.has_backend(c10::BackendComponent::MetaBit);
    bool has_only_nccl = is_on_cpu && !group->hasBackendForDeviceType(c10::kCPU) && backend_name(*group, c10::kCUDA) == "nccl";
    if (has_only_nccl) python.report_cpu_tensor(op.schema().name().c_str(), group->getGroupName().c_str());
    op.redispatchBoxed(keys, stack);
}

// Every call passes BackendSelect, whatever its tensors' devices.
void install_collective_hooks() {
    c10::Dispatcher &dispatcher = c10::Dispatcher::singleton();
    for (const c10::OperatorName &name : dispatcher.getAllOpNames()) {
        if (!name.name.starts_with("c10d::")) continue;
        auto kernel = c10::KernelFunction::makeFromBoxedFunction<&route_collective>();
        new c10::RegistrationHandleRAII(dispatcher.registerImpl(name, c10::DispatchKey::BackendSelect, kernel, std::nullopt, nullptr, "allcheck"));
    }
}

} // namespace allcheck
