// Copies an input to a GPU while the last call still reads the one before it.
#pragma once
#include "kernels/hip/runtime/arena.hpp"

#include <cstddef>
#include <memory>

namespace weft::detail::hip {

/// A second block for the input, which the stream for inputs fills. The kernels' stream copies from
/// it when its turn comes, so the input keeps the address that graphs have recorded.
class Landing {
 public:
  /// Null if the input is too small to gain, or the memory can't be spared.
  static std::unique_ptr<Landing> make(Gpu& gpu, std::size_t size);

  Landing(Gpu& gpu, Block block, std::size_t size);
  Landing(const Landing&) = delete;
  Landing& operator=(const Landing&) = delete;
  ~Landing();

  /// It goes straight there, once a full GPU has taken the block back.
  void upload(std::byte* to, const std::byte* from);

 private:
  Gpu& gpu_;
  Arena block_;
  std::size_t size_;
  /// After the last work that reads the block.
  Event emptied_;
};

}  // namespace weft::detail::hip
