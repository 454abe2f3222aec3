#include "kernels/hip/runtime/landing.hpp"

#include <atomic>
#include <utility>

namespace weft::detail::hip {
namespace {

/// A page crosses the bus in less time than the second copy takes to start.
constexpr std::size_t least_landed_bytes = 4096;
/// Together they take at most this part of a device's memory, since weights that are mapped from a
/// file are copied for every call too.
constexpr std::size_t landed_share = 16;

std::atomic<std::size_t> landed_bytes = 0;

}  // namespace

std::unique_ptr<Landing> Landing::make(Gpu& gpu, std::size_t size) {
  if (size < least_landed_bytes || landed_bytes + size > gpu.hardware().memory / landed_share)
    return nullptr;
  Block block = gpu.pool().allocate_if_room(size);
  return block ? std::make_unique<Landing>(gpu, std::move(block), size) : nullptr;
}

Landing::Landing(Gpu& gpu, Block block, std::size_t size)
    : gpu_(gpu), block_(gpu, size, std::move(block)), size_(size) {
  const Gpu::Entered entered(gpu_);
  // Work may still be waiting on a block from the pool.
  emptied_ = gpu_.stream().mark();
  landed_bytes += size_;
}

Landing::~Landing() { landed_bytes -= size_; }

void Landing::upload(std::byte* to, const std::byte* from) {
  const Gpu::Entered entered(gpu_);
  if (block_.address() == nullptr) return gpu_.upload(to, from, size_);
  Stream &inputs = gpu_.stream_for_inputs(), &kernels = gpu_.stream();
  const auto join = [&] { kernels.follow(inputs.mark()); };
  inputs.follow(emptied_);
  try {
    inputs.upload(block_.address(), from, size_);
  } catch (...) {
    // The block may go back to the pool, which knows only the kernels' stream.
    clean_up(join);
    throw;
  }
  join();
  kernels.copy(to, block_.address(), size_);
  emptied_ = kernels.mark();
}

}  // namespace weft::detail::hip
