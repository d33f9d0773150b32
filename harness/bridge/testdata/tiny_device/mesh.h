// A communicator's connections: a socket between each pair of its ranks.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

// Mesh's methods block, and return false if a socket fails, as it does when a peer has gone.
class Mesh {
 public:
  // Id names the ranks' sockets, which are abstract and so leave no files.
  using Id = std::array<unsigned, 4>;

  Mesh(size_t rank, size_t size) : rank(rank), size(size), sockets(size, -1) {}
  Mesh(const Mesh&) = delete;
  ~Mesh();

  // connect needs every rank, as a real library's init does.
  bool connect(const Id& id);
  bool send(size_t peer, const void* data, size_t bytes) const;
  bool receive(size_t peer, void* data, size_t bytes) const;
  // broadcast gives every rank the root's data.
  bool broadcast(size_t root, void* data, size_t bytes) const;
  // all_gather fills all with each rank's own bytes, in order.
  bool all_gather(const void* own, void* all, size_t bytes) const;

  const size_t rank;
  const size_t size;

 private:
  bool dial(const Id& id, size_t peer);
  bool answer(int listener);

  std::vector<int> sockets;
};
