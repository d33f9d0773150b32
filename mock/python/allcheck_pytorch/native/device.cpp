#include "device.h"

#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/csrc/distributed/c10d/reducer_timer.hpp>

#include <chrono>

#include "generator.h"
#include "memory.h"
#include "pinned.h"
#include "python.h"

namespace allcheck {

static c10::DeviceIndex device_count() { return python.device_count(); }

static c10::DeviceIndex index_or_current(c10::DeviceIndex index) { return index >= 0 ? index : current_device(); }

c10::DeviceIndex checked_index(c10::Device device) {
    if (!device.has_index() || device.index() == current_device()) return current_device();
    TORCH_CHECK(device.index() < device_count(), "CUDA error: invalid device ordinal");
    return device.index();
}

struct Event {
    Clock clock;
    std::chrono::steady_clock::time_point time;
};

struct Guard final : c10::impl::DeviceGuardImplInterface {
    c10::DeviceType type() const override { return c10::kCUDA; }
    c10::DeviceIndex deviceCount() const noexcept override { return device_count(); }
    c10::Device getDevice() const override { return {c10::kCUDA, current_device()}; }
    void setDevice(c10::Device device) const override { current_device() = checked_index(device); }
    void uncheckedSetDevice(c10::Device device) const noexcept override { current_device() = index_or_current(device.index()); }
    c10::Device exchangeDevice(c10::Device device) const override { return {c10::kCUDA, std::exchange(current_device(), checked_index(device))}; }
    c10::DeviceCapability getDeviceCapability(c10::Device) const override { return {}; }
    void synchronizeDevice(c10::DeviceIndex index) const override { make_host_wait(end_of_device(index_or_current(index))); }

    c10::Stream getStream(c10::Device device) const override { return current_stream(checked_index(device)); }
    c10::Stream getDefaultStream(c10::Device device) const override { return c10::Stream(c10::Stream::DEFAULT, {c10::kCUDA, checked_index(device)}); }
    c10::Stream getNewStream(c10::Device device, int) const override { return new_stream(checked_index(device)); }
    c10::Stream getStreamFromGlobalPool(c10::Device device, bool) const override { return pooled_stream(checked_index(device)); }
    void *getStreamNativeHandle(c10::Stream stream) const override { return reinterpret_cast<void *>(stream.id()); }
    bool isStreamCapturing(const c10::Stream &) const override { return false; }
    bool queryStream(const c10::Stream &stream) const override { return query(end_of(stream)); }
    void synchronizeStream(const c10::Stream &stream) const override { make_host_wait(end_of(stream)); }
    void recordDataPtrOnStream(const c10::DataPtr &pointer, const c10::Stream &stream) const override { record_stream(pointer, stream); }

    c10::Stream exchangeStream(c10::Stream stream) const override {
        c10::Stream earlier = getStream(stream.device());
        set_current_stream(stream);
        return earlier;
    }

    void record(void **event, const c10::Stream &stream, c10::DeviceIndex index, c10::EventFlag) const override {
        TORCH_CHECK(index == -1 || index == stream.device_index(), "Event device index ", int(index), " does not match recording stream's device index ",
                    int(stream.device_index()), ".");
        if (*event == nullptr) *event = new Event;
        Event recorded{end_of(stream), std::chrono::steady_clock::now()};
        std::lock_guard hold(state_lock());
        *static_cast<Event *>(*event) = std::move(recorded);
    }

    void destroyEvent(void *event, c10::DeviceIndex) const noexcept override { delete static_cast<Event *>(event); }
    void block(void *event, const c10::Stream &stream) const override { make_stream_wait(stream, clock_of(event)); }
    bool queryEvent(void *event) const override { return query(clock_of(event)); }
    void synchronizeEvent(void *event) const override { make_host_wait(clock_of(event)); }

    double elapsedTime(void *start, void *end, c10::DeviceIndex) const override {
        return std::chrono::duration<double, std::milli>(static_cast<Event *>(end)->time - static_cast<Event *>(start)->time).count();
    }

  private:
    static Clock clock_of(void *event) {
        std::lock_guard hold(state_lock());
        return event != nullptr ? static_cast<Event *>(event)->clock : Clock();
    }
};

static const Guard &guard = *new Guard;

// It has no cuDNN, so that torch's composite ops choose what the CPU has kernels for.
struct Hooks final : at::CUDAHooksInterface {
    void init() const override {}
    bool isBuilt() const override { return true; }
    bool isAvailable() const override { return device_count() > 0; }
    bool hasCUDA() const override { return device_count() > 0; }
    bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
    c10::DeviceIndex deviceCount() const override { return device_count(); }
    int getNumGPUs() const override { return device_count(); }
    c10::DeviceIndex current_device() const override { return allcheck::current_device(); }
    c10::DeviceIndex getCurrentDevice() const override { return allcheck::current_device(); }
    void deviceSynchronize(c10::DeviceIndex index) const override { guard.synchronizeDevice(index); }
    const at::Generator &getDefaultGenerator(c10::DeviceIndex index) const override { return default_generator(checked_index({c10::kCUDA, index})); }
    at::Generator getNewGenerator(c10::DeviceIndex index) const override { return new_generator(index); }
    bool isPinnedPtr(const void *pointer) const override { return is_pinned(pointer); }
    c10::Allocator *getPinnedMemoryAllocator() const override { return pinned_allocator(); }
    c10::Allocator *getCUDADeviceAllocator() const override { return device_allocator(); }
    c10::Device getDeviceFromPtr(void *) const override { refuse("a tensor that is made from a pointer, as by __cuda_array_interface__"); }
    std::string showConfig() const override { return "  - CUDA: allcheck's mock GPUs\n"; }
};

// DDP times its steps with one.
struct Timer final : c10d::Timer {
    std::optional<int64_t> measureDifference(Event start, Event end) override {
        int64_t started = getTimeRef(start), ended = getTimeRef(end);
        if (started == c10d::kUnsetTime || ended < started) return std::nullopt;
        return ended - started;
    }
};

void install_device() {
    constexpr uint8_t ABOVE_TORCH = 200;
    c10::impl::device_guard_impl_registry[size_t(c10::kCUDA)].store(&guard);
    c10::SetAllocator(c10::kCUDA, device_allocator(), ABOVE_TORCH);
    at::setHostAllocator(c10::kCUDA, pinned_allocator(), ABOVE_TORCH);
    c10d::TimerRegistry()->Register(c10::kCUDA, [](c10::Device) { return std::make_unique<Timer>(); }, c10::REGISTRY_PREFERRED);

    // torch has chosen its hooks before anything can be registered, and never chooses again. So ours are built over that object,
    // which is only a pointer to a table of functions. This is one reason for which a release of torch must be known to work.
    static_assert(sizeof(Hooks) == sizeof(at::CUDAHooksInterface));
    new (const_cast<at::CUDAHooksInterface *>(&at::detail::getCUDAHooks())) Hooks;
}

// Python checks the indices that it gives these.
EXPORT int allcheck_get_device() { return current_device(); }
EXPORT void allcheck_set_device(int device) { current_device() = device; }
EXPORT int64_t allcheck_get_stream(int device) { return current_stream(device).id(); }
EXPORT int64_t allcheck_new_stream(int device) { return new_stream(device).id(); }
EXPORT int64_t allcheck_private_stream(int device) { return private_stream(device).id(); }
EXPORT void allcheck_set_stream(int device, int64_t id) { set_current_stream(c10::Stream(c10::Stream::UNSAFE, c10::Device(c10::kCUDA, device), id)); }

} // namespace allcheck
