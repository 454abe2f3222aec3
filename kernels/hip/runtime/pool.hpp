// A GPU's memory. A block that is dropped rests here for the next request of its size, since asking
// the driver would wait for the GPU.
#pragma once
#include <cstddef>
#include <map>
#include <memory>
#include <string>

namespace weft::detail::hip {

class Gpu;
class Pool;

struct BackToPool {
  Pool* pool;
  std::size_t size;
  void operator()(std::byte* address) const;
};
/// The address is the device's.
using Block = std::unique_ptr<std::byte, BackToPool>;

class Pool {
 public:
  explicit Pool(Gpu& gpu) : gpu_(gpu) {}

  /// Aligned to 256 bytes.
  Block allocate(std::size_t size);
  /// Null if even an empty pool leaves no room. `allocate` goes on to take arenas back.
  Block allocate_if_room(std::size_t size);
  /// Waits, and gives the idle blocks back to the driver.
  void empty();
  [[noreturn]] void fail_for_room(const std::string& what) const;

 private:
  friend BackToPool;

  Gpu& gpu_;
  std::multimap<std::size_t, std::byte*> idle_;
  /// Idle ones count as allocated too.
  std::size_t allocated_bytes_ = 0, idle_bytes_ = 0;
};

}  // namespace weft::detail::hip
