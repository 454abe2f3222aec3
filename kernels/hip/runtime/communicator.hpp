// A GPU's link to those of the other ranks, by NCCL or RCCL.
#pragma once
#include <weft/run/ranks.hpp>
#include "kernels/hip/runtime/gpu.hpp"

#include <cstddef>
#include <span>

namespace weft::detail::hip {

/// Loaded on first use. Throws if it can't be.
const Library& collective_library(Vendor vendor);

/// Every rank makes one, and then the same calls of it. Those go to the GPU's present stream, and
/// are never part of a graph, so the ranks needn't agree on whether they have graphs.
class Communicator {
 public:
  /// Elements on the GPU, of `f32` or `f64`.
  struct Run {
    std::byte* address;
    std::size_t count;
    Type type;
  };

  Communicator(Gpu& gpu, const Peers& peers);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  /// In place, and as one operation.
  void sum(std::span<const Run> runs);
  /// Of one `u64`, in place.
  void take_maximum(std::byte* cell);

 private:
  template <class... P>
  void call(const Call<P...>& function, std::type_identity_t<P>... arguments) const {
    check(library_.name_of(function), library_.attempt(function, arguments...));
  }
  void check(const char* function, int status) const;

  Gpu& gpu_;
  const Library& library_;
  calls::Handle handle_ = nullptr;
};

}  // namespace weft::detail::hip
