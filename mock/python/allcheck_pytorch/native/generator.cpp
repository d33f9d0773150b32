#include "generator.h"

#include <ATen/EmptyTensor.h>
#include <c10/util/hash.h>

#include <cstring>

#include "python.h"
#include "streams.h"

namespace allcheck {

// Philox's offset counts in fours.
constexpr uint64_t OFFSET_STEP = 4;

struct Generator final : c10::GeneratorImpl {
    struct State {
        uint64_t seed = c10::default_rng_seed_val, offset = 0;
    };
    // Generators share one after graphsafe_get_state or graphsafe_set_state.
    std::shared_ptr<State> state = std::make_shared<State>();

    explicit Generator(c10::DeviceIndex device) : GeneratorImpl({c10::kCUDA, device}, c10::DispatchKeySet(c10::DispatchKey::CUDA)) {}

    void set_current_seed(uint64_t seed) override { *state = {seed, 0}; }
    uint64_t current_seed() const override { return state->seed; }
    uint64_t get_offset() const override { return state->offset; }

    void set_offset(uint64_t offset) override {
        TORCH_CHECK(offset % OFFSET_STEP == 0, "offset must be a multiple of 4");
        state->offset = offset;
    }

    uint64_t seed() override {
        set_current_seed(c10::detail::getNonDeterministicRandom(true));
        return state->seed;
    }

    void set_state(const c10::TensorImpl &bytes) override {
        at::detail::check_rng_state(bytes);
        TORCH_CHECK(bytes.numel() == sizeof(State), "RNG state is wrong size");
        std::memcpy(state.get(), bytes.data(), sizeof(State));
    }

    c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
        at::TensorBase bytes = at::detail::empty_cpu({sizeof(State)}, c10::kByte);
        std::memcpy(bytes.mutable_data_ptr(), state.get(), sizeof(State));
        return bytes.getIntrusivePtr();
    }

    c10::intrusive_ptr<GeneratorImpl> graphsafe_get_state() const override {
        auto sharer = c10::make_intrusive<Generator>(device_.index());
        sharer->state = state;
        return sharer;
    }

    void graphsafe_set_state(const c10::intrusive_ptr<GeneratorImpl> &other) override {
        TORCH_CHECK(other->device().is_cuda(), "Expected a CUDA Generator");
        state = static_cast<Generator &>(*other).state;
    }

    GeneratorImpl *clone_impl() const override {
        auto *copy = new Generator(device_.index());
        *copy->state = *state;
        return copy;
    }
};

static at::Generator *const default_generators = new at::Generator[MAX_DEVICES];

at::Generator new_generator(c10::DeviceIndex device) { return at::make_generator<Generator>(device); }

const at::Generator &default_generator(c10::DeviceIndex device) {
    std::lock_guard hold(state_lock());
    if (!default_generators[device].defined()) default_generators[device] = new_generator(device);
    return default_generators[device];
}

uint64_t take_seed(const at::Generator &generator) {
    TORCH_CHECK(generator.device().is_cuda(), "Expected a 'cuda' device type for generator but found '", generator.device().type(), "'");
    auto *own = static_cast<Generator *>(generator.unsafeGetGeneratorImpl());
    std::lock_guard hold(own->mutex_);
    auto [seed, offset] = *own->state;
    own->state->offset += OFFSET_STEP;
    return offset == 0 ? seed : c10::twang_mix64(c10::twang_mix64(seed) + offset);
}

// Python can make a generator, but cannot wrap one that is made here.
EXPORT void allcheck_set_default_generator(int device, c10::GeneratorImpl *generator) {
    std::lock_guard hold(state_lock());
    default_generators[device] = at::Generator(c10::intrusive_ptr<c10::GeneratorImpl>::reclaim_copy(generator));
}

} // namespace allcheck
