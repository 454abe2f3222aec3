// Shares numbered tasks out between threads.
#pragma once
#include <algorithm>
#include <atomic>
#include <cstdint>

namespace weft::detail::cpu {

/// Only a full fence orders stores that went past the caches.
inline void publish_streamed_stores() { std::atomic_thread_fence(std::memory_order_seq_cst); }

class Team;

/// One thread's way through a job. It starts on its own share, which keeps its data in its cache
/// from call to call, and then takes what others have left.
struct TaskCursor {
  /// Moves `begin` and `end` to the next gulp of tasks. False if there is none.
  bool advance();

  Team& team;
  /// Counted within the job, from 0 for its caller.
  int thread;
  int shares_passed = 0, vain_looks = 0;
  std::int64_t begin = 0, end = 0;
};

struct Job {
  std::int64_t count, gulp;
  int threads;
  /// Called once by each thread that joins.
  void (*take_part)(const void* work, TaskCursor& cursor);
  const void* work;
};

/// Runs the job on this thread, and on those of its team that come in time. An exception from any
/// of them is thrown here, once all have left. False, with nothing run, if it may have no team.
bool try_in_team(Job job);

/// Calls `work(thread, begin, end)`, for `gulp` numbers at a time, until those below `count` are
/// used up. Each thread has its own copy of `work`, and its own `thread`, which is below `threads`.
template <class Work>
void share_out(std::int64_t count, std::int64_t gulp, int threads, Work work) {
  const auto take_part = [](const void* shared, TaskCursor& cursor) {
    Work mine = *static_cast<const Work*>(shared);
    while (cursor.advance()) mine(cursor.thread, cursor.begin, cursor.end);
  };
  const auto wanted = static_cast<int>(std::min<std::int64_t>(threads, count));
  if (wanted <= 1 || !try_in_team({count, gulp, wanted, take_part, &work}))
    work(0, std::int64_t{0}, count);
}

template <class Work>
void share_out(std::int64_t count, int threads, Work work) {
  constexpr std::int64_t gulps_per_thread = 16;
  share_out(count, 1 + (count - 1) / (threads * gulps_per_thread), threads, work);
}

}  // namespace weft::detail::cpu
