// A future that Python completes holds a Python object. DDP's built-in hooks, which are in C++, take only one that holds a list of tensors.
#include <torch/library.h>

namespace allcheck {

// Completes the future on the device's current stream.
static void completed_future(const c10::OperatorHandle &, torch::jit::Stack *stack) {
    c10::Device device = torch::jit::pop(*stack).toDevice();
    auto future = c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors(), std::vector{device});
    future->markCompleted(torch::jit::pop(*stack));
    stack->emplace_back(std::move(future));
}

TORCH_LIBRARY_FRAGMENT(allcheck, library) {
    library.def("completed_future(Tensor[] tensors, Device device) -> Future(Tensor[])",
                torch::CppFunction::makeFromBoxedFunction<&completed_future>());
}

} // namespace allcheck
