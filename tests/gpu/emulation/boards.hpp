// The stand-in's GPUs. A stream does nothing until it is waited for, so whatever the runtime
// forgets to wait for is seen to be stale.
#pragma once
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <thread>
#include <vector>

namespace emulation {

using Work = std::vector<std::function<void()>>;
/// From each start to its size.
using Ranges = std::map<const char*, std::size_t>;

struct Board {
  const char* architecture;
  unsigned wave;
  Ranges memory{}, pinned{};
  /// Its one stream, whose handle is the board's address.
  Work waiting{};
  /// Made when a capture begins, so that ending one needs no memory.
  std::unique_ptr<Work> capture{};
  std::thread::id capturer{};
};

inline constexpr int amd_boards = 2, board_count = 3;
Board& board_at(int number);
/// The one that the thread has chosen, which must be the stream's, if one is given.
Board& current_board(const void* stream = nullptr);
void give(Board& board, std::function<void()> work);
/// Whether WEFT_STAND_IN is set to this.
bool plays(const char* scenario);

}  // namespace emulation
