// The device itself: what Paddle needs before it will make a tensor there.
#include <cstdlib>
#include <mutex>
#include <vector>

#include "tiny_device.h"

namespace {

constexpr size_t device_count = 4;
constexpr size_t memory_bytes = size_t{1} << 30;

std::mutex queue_lock;
std::vector<std::function<bool()>> queue;
bool is_well = true;
thread_local int current_device = 0;

// drain runs the queue. A failure is for good, and no later work runs.
C_Status drain() {
  std::lock_guard<std::mutex> held(queue_lock);
  for (auto& work : queue) {
    is_well = is_well && work();
  }
  queue.clear();
  return is_well ? C_SUCCESS : C_FAILED;
}

// These take the type of whichever entry of the interface they are given to.
constexpr auto nothing = [](auto...) { return C_SUCCESS; };
constexpr auto wait = [](auto...) { return drain(); };

// create makes a stream or an event. There is one queue, so neither holds anything.
constexpr auto create = [](C_Device, auto** handle) {
  static char any;
  *handle = reinterpret_cast<decltype(+*handle)>(&any);
  return C_SUCCESS;
};

C_Status allocate(C_Device, void** memory, size_t size) {
  *memory = std::malloc(size);
  return *memory != nullptr ? C_SUCCESS : C_FAILED;
}

C_Status deallocate(C_Device, void* memory, size_t) {
  drain();
  std::free(memory);
  return C_SUCCESS;
}

// copy_now does not wait for the queue.
C_Status copy_now(C_Device, void* target, const void* source, size_t size) {
  std::memmove(target, source, size);
  return C_SUCCESS;
}

C_Status copy_in_turn(C_Device device, C_Stream, void* target, const void* source, size_t size) {
  C_Status status = drain();
  copy_now(device, target, source, size);
  return status;
}

void add_devices(C_DeviceInterface& interface) {
  interface.get_device_count = [](size_t* count) {
    *count = device_count;
    return C_SUCCESS;
  };
  interface.get_device_list = [](size_t* devices) {
    for (size_t id = 0; id < device_count; id++) {
      devices[id] = id;
    }
    return C_SUCCESS;
  };
  interface.set_device = [](C_Device device) {
    current_device = device->id;
    return C_SUCCESS;
  };
  interface.get_device = [](C_Device device) {
    device->id = current_device;
    return C_SUCCESS;
  };
  interface.synchronize_device = wait;
}

void add_streams(C_DeviceInterface& interface) {
  interface.create_stream = create;
  interface.destroy_stream = nothing;
  interface.synchronize_stream = wait;
  interface.stream_wait_event = nothing;
  interface.create_event = create;
  interface.destroy_event = nothing;
  interface.record_event = nothing;
  interface.query_event = [](C_Device, C_Event) {
    std::lock_guard<std::mutex> held(queue_lock);
    return queue.empty() ? C_SUCCESS : C_FAILED;
  };
  interface.synchronize_event = wait;
}

void add_memory(C_DeviceInterface& interface) {
  interface.device_memory_allocate = allocate;
  interface.device_memory_deallocate = deallocate;
  interface.memory_copy_h2d = copy_now;
  interface.memory_copy_d2h = copy_now;
  interface.memory_copy_d2d = copy_now;
  interface.async_memory_copy_h2d = copy_in_turn;
  interface.async_memory_copy_d2h = copy_in_turn;
  interface.async_memory_copy_d2d = copy_in_turn;
  interface.device_memory_stats = [](C_Device, size_t* total, size_t* free) {
    *total = memory_bytes;
    *free = memory_bytes;
    return C_SUCCESS;
  };
  interface.device_min_chunk_size = [](C_Device, size_t* size) {
    *size = alignof(std::max_align_t);
    return C_SUCCESS;
  };
}

}  // namespace

void enqueue(std::function<bool()> work) {
  std::lock_guard<std::mutex> held(queue_lock);
  queue.push_back(std::move(work));
}

void InitPlugin(CustomRuntimeParams* params) {
  PADDLE_CUSTOM_RUNTIME_CHECK_VERSION(params);
  static char type[] = "tiny_cpu";
  static char subtype[] = "1";
  params->device_type = type;
  params->sub_device_type = subtype;
  add_devices(*params->interface);
  add_streams(*params->interface);
  add_memory(*params->interface);
  add_xccl(*params->interface);
}
