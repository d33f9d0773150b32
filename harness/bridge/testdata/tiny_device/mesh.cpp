#include "mesh.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace {

// A rank dials one that has yet to listen every millisecond, for a minute.
constexpr int dial_attempts = 60000;
constexpr int dial_pause_microseconds = 1000;

struct Address {
  Address(const Mesh::Id& id, size_t rank) {
    name.sun_family = AF_UNIX;
    std::snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "tiny_cpu-%x-%x-%x-%x-%zu", id[0], id[1], id[2], id[3], rank);
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&name); }

  sockaddr_un name{};
};

int new_socket() { return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0); }

// move_all calls move, with the number of bytes that are done, until all are.
template <typename Move>
bool move_all(size_t bytes, Move move) {
  for (size_t done = 0; done < bytes;) {
    ssize_t moved = move(done);
    if (moved > 0) {
      done += moved;
    } else if (moved == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

}  // namespace

Mesh::~Mesh() {
  for (int peer : sockets) {
    close(peer);
  }
}

bool Mesh::connect(const Id& id) {
  int listener = new_socket();
  bool is_well = bind(listener, Address(id, rank).get(), sizeof(sockaddr_un)) == 0;
  is_well = is_well && listen(listener, SOMAXCONN) == 0;
  for (size_t peer = 0; peer < rank; peer++) {
    is_well = is_well && dial(id, peer);
  }
  for (size_t peer = rank + 1; peer < size; peer++) {
    is_well = is_well && answer(listener);
  }
  close(listener);
  return is_well;
}

bool Mesh::dial(const Id& id, size_t peer) {
  sockets[peer] = new_socket();
  for (int attempt = 0; attempt < dial_attempts; attempt++) {
    if (::connect(sockets[peer], Address(id, peer).get(), sizeof(sockaddr_un)) == 0) {
      return send(peer, &rank, sizeof rank);
    }
    usleep(dial_pause_microseconds);
  }
  return false;
}

bool Mesh::answer(int listener) {
  int caller = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
  size_t peer = size;
  ssize_t heard = recv(caller, &peer, sizeof peer, MSG_WAITALL);
  if (heard != sizeof peer || peer >= size) {
    close(caller);
    return false;
  }
  sockets[peer] = caller;
  return true;
}

bool Mesh::send(size_t peer, const void* data, size_t bytes) const {
  return move_all(bytes, [&](size_t done) { return ::send(sockets[peer], static_cast<const char*>(data) + done, bytes - done, MSG_NOSIGNAL); });
}

bool Mesh::receive(size_t peer, void* data, size_t bytes) const {
  return move_all(bytes, [&](size_t done) { return recv(sockets[peer], static_cast<char*>(data) + done, bytes - done, 0); });
}

bool Mesh::broadcast(size_t root, void* data, size_t bytes) const {
  if (rank != root) {
    return receive(root, data, bytes);
  }
  bool is_well = true;
  for (size_t peer = 0; peer < size; peer++) {
    is_well = is_well && (peer == rank || send(peer, data, bytes));
  }
  return is_well;
}

bool Mesh::all_gather(const void* own, void* all, size_t bytes) const {
  char* blocks = static_cast<char*>(all);
  std::memmove(blocks + rank * bytes, own, bytes);
  bool is_well = true;
  for (size_t root = 0; root < size; root++) {
    is_well = is_well && broadcast(root, blocks + root * bytes, bytes);
  }
  return is_well;
}
