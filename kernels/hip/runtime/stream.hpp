// A queue of work on a GPU, and the pinned memory through which it copies to and from the host.
#pragma once
#include "kernels/hip/runtime/library.hpp"

#include <array>
#include <cstddef>
#include <memory>

namespace weft::detail::hip {

class Gpu;

/// A point in a stream. Each is recorded once, since HIP leaves it undefined to record an event
/// again that hasn't been reached. It may be dropped at any time.
using Event = std::shared_ptr<void>;

/// Whoever uses one has entered its GPU.
class Stream {
 public:
  explicit Stream(const Gpu& gpu);

  calls::Handle handle() const { return handle_; }

  /// The end of all that it has been given so far.
  Event mark();
  /// What it is given from now on starts after the event. The host doesn't wait.
  void follow(const Event& event);
  void wait();

  /// Returns once it has read `from`, perhaps before the device has the bytes.
  void upload(std::byte* to, const std::byte* from, std::size_t size);
  /// Waits.
  void download(std::byte* to, std::byte* from, std::size_t size);
  void copy(std::byte* to, std::byte* from, std::size_t size);
  void fill_with_zeros(std::byte* to, std::size_t size);

 private:
  /// Copies go through pinned memory, since only those are sure to be asynchronous. It is a ring of
  /// parts, so that the device takes one while the host fills the next.
  static constexpr std::size_t part_count = 8, part_bytes = std::size_t{2} << 20U;

  /// Pinned memory that no waiting copy uses. A host that is a whole ring ahead waits for the
  /// oldest part's copies, and for nothing that came after them.
  std::byte* stage(std::size_t size);

  const Gpu& gpu_;
  const Library& driver_;
  calls::Handle handle_ = nullptr;
  std::byte* ring_ = nullptr;
  std::size_t part_ = 0, staged_bytes_ = 0;
  /// After each part's last copy.
  std::array<Event, part_count> part_ends_;
};

}  // namespace weft::detail::hip
