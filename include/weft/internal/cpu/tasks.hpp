// Shares numbered tasks out between threads.
#pragma once
#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace weft::detail::cpu {

/// Only a full fence orders stores that went past the caches.
inline void publish_streamed_stores() { std::atomic_thread_fence(std::memory_order_seq_cst); }

/// Calls `work(thread, begin, end)` until the numbers below `count` are used up. Each thread starts
/// on its own share, which keeps its data in its cache from call to call, and then takes what the
/// others have left, `gulp` at a time. That also covers threads that OpenMP didn't supply.
template <class Work>
void share_out(std::int64_t count, std::int64_t gulp, int threads, Work work) {
  if (threads == 1 || count == 1) return work(0, std::int64_t{0}, count);
  struct alignas(64) Queue {
    std::int64_t next, end;
  };
  constexpr int most_queues = 256;
  Queue queues[most_queues];
  const int shares = std::min(threads, most_queues);
  for (int i = 0; i < shares; ++i) queues[i] = {count * i / shares, count * (i + 1) / shares};
#pragma omp parallel num_threads(threads) firstprivate(gulp, shares, work)
  {
    const int thread = omp_get_thread_num();
    for (int turn = 0; turn < shares; ++turn) {
      Queue& queue = queues[(thread + turn) % shares];
      const std::atomic_ref next(queue.next);
      while (next.load(std::memory_order_relaxed) < queue.end) {
        const std::int64_t first = next.fetch_add(gulp, std::memory_order_relaxed);
        if (first < queue.end) work(thread, first, std::min(first + gulp, queue.end));
      }
    }
    publish_streamed_stores();
  }
}

template <class Work>
void share_out(std::int64_t count, int threads, Work work) {
  constexpr std::int64_t gulps_per_thread = 16;
  share_out(count, 1 + (count - 1) / (threads * gulps_per_thread), threads, work);
}

}  // namespace weft::detail::cpu
