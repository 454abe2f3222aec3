// The stand-in's GPUs. A stream does nothing until it is waited for, so whatever the runtime
// forgets to wait for is seen to be stale.
#pragma once
#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace emulation {

using Work = std::vector<std::function<void()>>;
/// From each start to its size.
using Ranges = std::map<const char*, std::size_t>;

/// Its handle is its address.
struct Stream {
  std::deque<std::function<void()>> waiting;
  /// How many pieces of work have left the queue.
  std::size_t done = 0;
  /// Made when a capture begins, so that ending one needs no memory.
  std::unique_ptr<Work> capture;
  std::thread::id capturer;

  std::size_t given() const { return done + waiting.size(); }
  /// Does so many pieces in all, and of other streams only what those follow.
  void run_until(std::size_t count);
};

struct Board {
  const char* architecture;
  unsigned wave;
  Ranges memory{}, pinned{};
  std::list<Stream> streams{};
};

inline constexpr int amd_boards = 2, board_count = 3;
Board& board_at(int number);
std::string bus_address_of(const Board& board);
/// The one that the thread has chosen, which must be the stream's, if one is given.
Board& current_board(const void* stream = nullptr);
/// It must be one of the current board's.
Stream& stream_of(const void* handle);
void give(const void* stream, std::function<void()> work);
/// Whether WEFT_STAND_IN is set to this.
bool plays(const char* scenario);

}  // namespace emulation
