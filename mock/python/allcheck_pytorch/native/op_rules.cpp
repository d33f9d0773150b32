#include "op_rules.h"

#include <set>
#include <string_view>

#include "streams.h"

namespace allcheck {

using c10::DispatchKey;
using Names = std::set<std::string_view>;

// Composite ops that only look at, or change, a tensor's sizes, strides or storage, though their schemas do not say so.
static const Names ops_on_metadata = {
    "_unsafe_view", "unsafe_split", "unsafe_split_with_sizes", "lift", "is_same_size", "_has_same_storage_numel", "is_pinned", "_pin_memory",
    "dense_dim", "sparse_dim", "is_coalesced", "_new_zeros_with_same_feature_meta", "resize_as_", "_lazy_clone", "_resize_output_", "set_data",
    "_pack_padded_sequence",
};

// The kernels of these, for sparse or nested tensors, leave the data of the members to other ops, or give results that stay on the CPU.
static const Names ops_on_members = {
    "_coalesced_", "_dimI", "_dimV", "_nested_tensor_size", "_nested_tensor_storage_offsets", "_nested_tensor_strides", "_nnz", "clone", "copy_",
    "copy_sparse_to_sparse_", "dense_dim", "is_coalesced", "is_same_size", "resize_", "resize_as_sparse_", "sparse_dim", "sparse_resize_",
    "sparse_resize_and_clear_",
};

static const Names ops_that_touch_no_data = {"set_", "resize_", "is_set_to", "empty", "empty_strided"};

// Besides these, torch's tags tell of the ops whose result the host waits for.
static const Names ops_that_sync = {"_linalg_check_errors", "equal", "allclose", "linalg_eig", "_linalg_eigh", "_linalg_svd", "_ctc_loss",
                                    "_to_sparse", "_to_sparse_csr", "_nested_tensor_from_mask", "_nested_tensor_from_mask_left_aligned"};

static const std::set<std::pair<std::string_view, std::string_view>> arguments_allowed_on_cpu = {
    {"index", "indices"},          {"_unsafe_index", "indices"},     {"_index_put_impl_", "indices"},
    {"_ctc_loss", "input_lengths"}, {"_ctc_loss", "target_lengths"},  {"_ctc_loss", "targets"},
    {"bernoulli_", "p"},           {"_ctc_loss_backward", "input_lengths"}, {"_ctc_loss_backward", "target_lengths"},
    {"_ctc_loss_backward", "targets"}, {"_nested_from_padded", "cpu_nested_shape_example"},
};

static const char *lasting_name(std::string_view full_name) {
    static auto &names = *new std::set<std::string, std::less<>>;
    if (full_name.starts_with("aten::")) full_name.remove_prefix(std::strlen("aten::"));
    std::lock_guard hold(state_lock());
    return names.emplace(full_name).first->c_str();
}

static bool is_view(const c10::FunctionSchema &schema) {
    auto is_alias = [](const c10::Argument &result) { return result.alias_info() != nullptr && !result.alias_info()->isWrite(); };
    return std::any_of(schema.returns().begin(), schema.returns().end(), is_alias);
}

static bool takes_device(const c10::FunctionSchema &schema) {
    return std::any_of(schema.arguments().begin(), schema.arguments().end(), [](const c10::Argument &given) { return given.name() == "device"; });
}

c10::DispatchKey cuda_key_like(DispatchKey host_key) {
    return c10::toRuntimePerBackendFunctionalityKey(c10::toFunctionalityKey(host_key), c10::BackendComponent::CUDABit);
}

static Treatment treatment_of_compound(const c10::OperatorHandle &op, std::string_view name, DispatchKey host_key) {
    if (!op.hasKernelForDispatchKey(host_key)) return op.hasKernelForDispatchKey(cuda_key_like(host_key)) ? Treatment::REFUSE : Treatment::LEAVE;
    return is_view(op.schema()) || takes_device(op.schema()) || ops_on_members.contains(name) ? Treatment::PASS_THROUGH : Treatment::ON_HOST;
}

// A composite of ATen's runs on the host as a whole where it can: that is quicker, and many branch to CUDA's code by the device.
static Treatment treatment_of_dense(const c10::OperatorHandle &op, std::string_view name) {
    const c10::FunctionSchema &schema = op.schema();
    bool has_cuda_kernel = op.hasKernelForDispatchKey(DispatchKey::CUDA);
    if (op.hasKernelForDispatchKey(DispatchKey::CPU)) return is_view(schema) ? Treatment::PASS_THROUGH : Treatment::ON_HOST;
    bool is_explicit = op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutograd);
    // This factory picks its code by the device, where the others call ops.
    if (name == "kaiser_window") return Treatment::ON_HOST;
    bool is_about_data = !is_view(schema) && !op.hasTag(at::Tag::inplace_view) && !takes_device(schema) && !ops_on_metadata.contains(name);
    if (is_explicit && is_about_data && schema.name().starts_with("aten::")) return Treatment::ON_HOST;
    if (!has_cuda_kernel) return Treatment::LEAVE;
    bool has_composite = is_explicit || op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutogradNonFunctional) ||
                         op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd);
    return has_composite ? Treatment::PASS_THROUGH : Treatment::REFUSE;
}

OpRule::OpRule(const c10::OperatorHandle &op, DispatchKey host_key) : name(lasting_name(op.schema().name())), host_keys(host_key) {
    bool is_dense = host_key == DispatchKey::CPU;
    treatment = is_dense ? treatment_of_dense(op, name) : treatment_of_compound(op, name, host_key);
    host_kernel = host_kernel_of(name, host_key);
    for (const c10::Argument &argument : op.schema().arguments()) {
        bool is_written = argument.alias_info() != nullptr && argument.alias_info()->isWrite();
        arguments.push_back({is_written, arguments_allowed_on_cpu.contains({name, argument.name()})});
    }
    is_composite = !op.hasKernelForDispatchKey(host_key);
    touches_data = !ops_that_touch_no_data.contains(name);
    // Whether indexing waits depends on its arguments.
    bool has_dynamic_shape = op.hasTag(at::Tag::dynamic_output_shape) && std::string_view(name) != "index";
    // The host needs the number of entries in a sparse result.
    bool is_sparse = host_key == DispatchKey::SparseCPU || host_key == DispatchKey::SparseCsrCPU;
    syncs_host = has_dynamic_shape || is_sparse || op.hasTag(at::Tag::data_dependent_output) || ops_that_sync.contains(name);
    is_random = op.hasTag(at::Tag::nondeterministic_seeded) && std::string_view(name) != "_scaled_dot_product_flash_attention_for_cpu";
}

} // namespace allcheck
