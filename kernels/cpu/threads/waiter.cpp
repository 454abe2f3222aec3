#include "kernels/cpu/threads/waiter.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>

namespace weft::detail::cpu {
namespace {

using WaitClock = std::chrono::steady_clock;

/// Covers the gap between two kernels, in which a system call would delay the second.
constexpr std::chrono::microseconds time_to_spin{20};
/// Covers a program's own work between two steps. Waking a sleeper takes 50 µs or more.
constexpr std::chrono::microseconds time_awake{2000};
/// A yield that finds no other thread returns well within this.
constexpr std::chrono::microseconds longest_lone_yield{20};

void pause_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

void Waiter::wait_while(const std::atomic<int>& word, int value) {
  const auto must_wait = [&] { return word.load(std::memory_order_acquire) == value; };
  while (must_wait()) {
    const WaitClock::time_point start = WaitClock::now();
    WaitClock::time_point now = start, last_yield = start;
    while (now - start < time_awake) {
      if (shares_core_ || now - last_yield >= time_to_spin) {
        sched_yield();
        last_yield = WaitClock::now();
        const bool was_displaced = last_yield - now > longest_lone_yield;
        // A store would take this line from the threads that look for sleepers.
        if (was_displaced != shares_core_) shares_core_ = was_displaced;
      }
      constexpr int looks_between_clock_reads = 16;
      for (int look = 0; look < looks_between_clock_reads; ++look) {
        if (!must_wait()) return;
        pause_processor();
      }
      now = WaitClock::now();
    }
    sleep_while(word, value);
  }
}

// std::atomic::wait would spin again, and in libstdc++ it shares a table between all waiters.
void Waiter::sleep_while(const std::atomic<int>& word, int value) {
  is_asleep_ = 1;
  if (word == value) syscall(SYS_futex, &is_asleep_, FUTEX_WAIT_PRIVATE, 1, nullptr);
  is_asleep_ = 0;
}

void Waiter::wake() {
  if (is_asleep_ != 0 && is_asleep_.exchange(0) != 0)
    syscall(SYS_futex, &is_asleep_, FUTEX_WAKE_PRIVATE, 1);
}

}  // namespace weft::detail::cpu
