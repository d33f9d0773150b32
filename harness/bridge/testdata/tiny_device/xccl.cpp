// The collectives. Paddle builds gather, scatter and all-to-all from the send and the recv.
#include <algorithm>
#include <cstdlib>
#include <memory>
#include <random>
#include <string>

#include "mesh.h"
#include "tiny_device.h"

namespace {

// has_fault reports whether TINY_FAULT names the fault:
//   "tail":   a reduction of over 1,024 elements leaves the last rank's share out of its last element.
//   "root":   a broadcast comes from rank 0, whatever its root.
//   "broken": a sum of float32 fails.
bool has_fault(const std::string& name) {
  const char* planted = std::getenv("TINY_FAULT");
  return planted != nullptr && planted == name;
}

const Mesh& mesh_of(C_CCLComm comm) { return *reinterpret_cast<Mesh*>(comm); }

// size_of is 0 for a dtype that the device lacks.
size_t size_of(C_DataType dtype) {
  switch (dtype) {
    case INT8:
    case UINT8:
      return 1;
    case INT32:
    case FLOAT32:
      return 4;
    case INT64:
    case FLOAT64:
      return 8;
    default:
      return 0;
  }
}

// combine lets integers wrap, given -fwrapv.
template <typename T>
T combine(C_CCLReduceOp op, T left, T right) {
  switch (op) {
    case MAX:
      return std::max(left, right);
    case MIN:
      return std::min(left, right);
    case PRODUCT:
      return static_cast<T>(left * right);
    default:
      return static_cast<T>(left + right);
  }
}

// Reduction is of every rank's count elements. This rank keeps those from first to last, and puts them in result.
struct Reduction {
  const void* input;
  size_t count;
  C_CCLReduceOp op;
  size_t first;
  size_t last;
  void* result;
};

template <typename T>
bool reduce_now(const Mesh& mesh, const Reduction& reduction) {
  std::vector<T> shares(mesh.size * reduction.count);
  if (!mesh.all_gather(reduction.input, shares.data(), reduction.count * sizeof(T))) {
    return false;
  }
  bool drops_tail = has_fault("tail") && reduction.count > 1024;
  for (size_t i = reduction.first; i < reduction.last; i++) {
    size_t ranks = drops_tail && i == reduction.count - 1 ? mesh.size - 1 : mesh.size;
    T total = shares[i];
    for (size_t rank = 1; rank < ranks; rank++) {
      total = combine(reduction.op, total, shares[rank * reduction.count + i]);
    }
    static_cast<T*>(reduction.result)[i - reduction.first] = total;
  }
  return true;
}

// reducer_of is null for a dtype that the device lacks.
auto reducer_of(C_DataType dtype) -> bool (*)(const Mesh&, const Reduction&) {
  switch (dtype) {
    case INT8:
      return reduce_now<int8_t>;
    case UINT8:
      return reduce_now<uint8_t>;
    case INT32:
      return reduce_now<int32_t>;
    case INT64:
      return reduce_now<int64_t>;
    case FLOAT32:
      return reduce_now<float>;
    case FLOAT64:
      return reduce_now<double>;
    default:
      return nullptr;
  }
}

C_Status enqueue_reduction(C_CCLComm comm, C_DataType dtype, const Reduction& reduction) {
  auto reducer = reducer_of(dtype);
  if (reducer == nullptr || reduction.op == AVG) {
    return C_ERROR;
  }
  if (has_fault("broken") && dtype == FLOAT32 && reduction.op == SUM) {
    return C_INTERNAL_ERROR;
  }
  enqueue([=] { return reducer(mesh_of(comm), reduction); });
  return C_SUCCESS;
}

// enqueue_move queues work that is given the size of count elements.
template <typename Work>
C_Status enqueue_move(size_t count, C_DataType dtype, Work work) {
  if (size_of(dtype) == 0) {
    return C_ERROR;
  }
  enqueue([=] { return work(count * size_of(dtype)); });
  return C_SUCCESS;
}

C_Status all_reduce(void* send, void* recv, size_t count, C_DataType dtype, C_CCLReduceOp op, C_CCLComm comm, C_Stream) {
  return enqueue_reduction(comm, dtype, {send, count, op, 0, count, recv});
}

C_Status reduce(void* send, void* recv, size_t count, C_DataType dtype, C_CCLReduceOp op, size_t root, C_CCLComm comm, C_Stream) {
  size_t kept = mesh_of(comm).rank == root ? count : 0;
  return enqueue_reduction(comm, dtype, {send, count, op, 0, kept, recv});
}

C_Status reduce_scatter(void* send, void* recv, size_t count, C_DataType dtype, C_CCLReduceOp op, C_CCLComm comm, C_Stream) {
  const Mesh& mesh = mesh_of(comm);
  size_t first = mesh.rank * count;
  return enqueue_reduction(comm, dtype, {send, mesh.size * count, op, first, first + count, recv});
}

C_Status broadcast(void* data, size_t count, C_DataType dtype, size_t root, C_CCLComm comm, C_Stream) {
  size_t source = has_fault("root") ? 0 : root;
  return enqueue_move(count, dtype, [=](size_t bytes) { return mesh_of(comm).broadcast(source, data, bytes); });
}

C_Status all_gather(void* send, void* recv, size_t count, C_DataType dtype, C_CCLComm comm, C_Stream) {
  return enqueue_move(count, dtype, [=](size_t bytes) { return mesh_of(comm).all_gather(send, recv, bytes); });
}

C_Status send(void* data, size_t count, C_DataType dtype, size_t peer, C_CCLComm comm, C_Stream) {
  return enqueue_move(count, dtype, [=](size_t bytes) { return mesh_of(comm).send(peer, data, bytes); });
}

C_Status receive(void* data, size_t count, C_DataType dtype, size_t peer, C_CCLComm comm, C_Stream) {
  return enqueue_move(count, dtype, [=](size_t bytes) { return mesh_of(comm).receive(peer, data, bytes); });
}

C_Status id_size(size_t* size) {
  *size = sizeof(Mesh::Id);
  return C_SUCCESS;
}

C_Status new_id(C_CCLRootId* root_id) {
  std::random_device random;
  Mesh::Id id = {random(), random(), random(), random()};
  std::memcpy(root_id->data, id.data(), sizeof id);
  return C_SUCCESS;
}

C_Status init_rank(size_t size, C_CCLRootId* root_id, size_t rank, C_CCLComm* comm) {
  Mesh::Id id;
  std::memcpy(id.data(), root_id->data, sizeof id);
  auto mesh = std::make_unique<Mesh>(rank, size);
  if (!mesh->connect(id)) {
    return C_FAILED;
  }
  *comm = reinterpret_cast<C_CCLComm>(mesh.release());
  return C_SUCCESS;
}

C_Status destroy(C_CCLComm comm) {
  delete reinterpret_cast<Mesh*>(comm);
  return C_SUCCESS;
}

}  // namespace

void add_xccl(C_DeviceInterface& interface) {
  interface.xccl_get_unique_id_size = id_size;
  interface.xccl_get_unique_id = new_id;
  interface.xccl_comm_init_rank = init_rank;
  interface.xccl_destroy_comm = destroy;
  interface.xccl_all_reduce = all_reduce;
  interface.xccl_reduce = reduce;
  interface.xccl_reduce_scatter = reduce_scatter;
  interface.xccl_broadcast = broadcast;
  interface.xccl_all_gather = all_gather;
  interface.xccl_send = send;
  interface.xccl_recv = receive;
}
