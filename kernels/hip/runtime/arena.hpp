// Memory of a GPU that holds nothing between calls, such as a plan's temporaries. A full GPU takes
// it back.
#pragma once
#include "kernels/hip/runtime/gpu.hpp"

#include <cstddef>

namespace weft::detail::hip {

class Arena {
 public:
  Arena(Gpu& gpu, std::size_t size)
      : Arena(gpu, size, size > 0 ? gpu.pool().allocate(size) : nullptr) {}
  Arena(Gpu& gpu, std::size_t size, Block block);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// Its address, which holds until `rest`. It moves only if the GPU has been full since.
  std::byte* take();
  /// For work that allocates nothing. Null if it has been taken back.
  std::byte* address() const { return block_.get(); }
  /// Once a call's launches have been given.
  void rest() { is_taken_ = false; }

  /// Puts the blocks of those that rest in the GPU's pool.
  static void take_back_resting(const Gpu& gpu);

 private:
  Gpu& gpu_;
  std::size_t size_;
  Block block_;
  bool is_taken_ = false;
};

}  // namespace weft::detail::hip
