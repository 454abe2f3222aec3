// How one thread waits for another without keeping a core from a thread that has work.
#pragma once
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace weft::detail::cpu {

/// Processors fetch cache lines in pairs, so what different threads write lies this far apart.
inline constexpr std::size_t unshared_bytes = 128;

/// Belongs to the one thread that waits on it.
class alignas(unshared_bytes) Waiter {
 public:
  /// Spins, then yields, and then sleeps, for as long as `word` holds `value`. Being woken starts
  /// that again.
  void wait_while(const std::atomic<int>& word, int value);
  /// For another thread to call after changing the word. It costs one load unless this one sleeps.
  void wake();

 private:
  void sleep_while(const std::atomic<int>& word, int value);

  std::atomic<std::uint32_t> is_asleep_ = 0;
  /// Whether another thread took the core when this one last yielded it.
  bool shares_core_ = false;
};

}  // namespace weft::detail::cpu
