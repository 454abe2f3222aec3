// NCCL and RCCL, between processes that map one file. A stream here works only when its own process
// asks, so the call itself runs the stream and takes the operands: as early as a GPU could. The
// result is written as late as it could be, and until then the target holds NaNs.
#include "kernels/hip/runtime/collective_calls.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "boards.hpp"
#include "machine.hpp"
#include "stand_in.hpp"

namespace emulation {
namespace {

namespace calls = weft::detail::hip::calls;

constexpr int most_ranks = 4;
constexpr std::size_t most_bytes = 4 << 20;

struct Meeting {
  std::atomic<int> arrivals;
  std::array<std::size_t, most_ranks> sizes;
  std::array<std::array<char, most_bytes>, most_ranks> bytes;
};

struct Communicator {
  Meeting* meeting;
  int rank, size;
  const Board* board;
  int rounds = 0;

  void wait_for_all() {
    ++meeting->arrivals;
    ++rounds;
    while (meeting->arrivals < rounds * size) usleep(50);
  }

  /// By rank.
  std::vector<std::string> gather(const void* own, std::size_t bytes) {
    if (bytes > most_bytes) die("a sum is too large to emulate");
    meeting->sizes.at(rank) = bytes;
    std::memcpy(meeting->bytes[rank].data(), own, bytes);
    wait_for_all();
    std::vector<std::string> all;
    for (int other = 0; other < size; ++other) {
      if (meeting->sizes[other] != bytes) die("the ranks' collective calls don't match");
      all.emplace_back(meeting->bytes[other].data(), bytes);
    }
    wait_for_all();
    return all;
  }
};

template <class T>
std::vector<T> fold_over_ranks(Communicator& team, const void* own, std::size_t count, int fold) {
  std::vector<T> result(count);
  for (const std::string& operand : team.gather(own, count * sizeof(T))) {
    for (std::size_t i = 0; i < count; ++i) {
      T term{};
      std::memcpy(&term, operand.data() + i * sizeof(T), sizeof(T));
      result[i] = fold == calls::nccl_sum ? result[i] + term : std::max(result[i], term);
    }
  }
  return result;
}

template <class T>
void all_reduce(const void* from, void* to, std::size_t count, int fold, Communicator& team,
                void* stream) {
  const std::vector<T> result = fold_over_ranks<T>(team, from, count, fold);
  std::memset(to, 0xff, count * sizeof(T));
  give(stream, [=] { std::ranges::copy(result, static_cast<T*>(to)); });
}

bool is_in_group = false;
Work grouped;

}  // namespace
}  // namespace emulation

using namespace emulation;

// NOLINTBEGIN(readability-identifier-naming): the vendors' names.
extern "C" {

int ncclGetUniqueId(calls::TeamId* id) {
  const std::string path = std::filesystem::temp_directory_path() / "weft-team-XXXXXX";
  std::snprintf(id->bytes, sizeof id->bytes, "%s", path.c_str());
  const int file = mkstemp(id->bytes);
  if (file < 0 || ftruncate(file, sizeof(Meeting)) != 0) die("can't make the ranks' file");
  return close(file);
}

int ncclCommInitRank(void** handle, int size, calls::TeamId id, int rank) {
  const int file = open(id.bytes, O_RDWR);
  void* const mapped = mmap(nullptr, sizeof(Meeting), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED) die("can't map the ranks' file");
  close(file);
  Communicator team{static_cast<Meeting*>(mapped), rank, size, &current_board()};
  const std::string own = bus_address_of(current_board());
  const std::vector<std::string> addresses = team.gather(own.data(), own.size());
  unlink(id.bytes);
  if (std::ranges::count(addresses, own) > 1) die("two ranks of a team have one GPU");
  if (const int status = begin_call(__func__)) return status;
  return *handle = new Communicator(team), 0;
}

int ncclCommDestroy(void* handle) {
  for (const Stream& stream : current_board().streams)
    if (!stream.waiting.empty()) die("a team is left while work is waiting");
  auto* const team = static_cast<Communicator*>(handle);
  team->wait_for_all();
  munmap(team->meeting, sizeof(Meeting));
  delete team;
  return begin_call(__func__);
}

int ncclGroupStart() { return is_in_group = true, 0; }

int ncclGroupEnd() {
  is_in_group = false;
  for (const auto& operation : std::exchange(grouped, {})) operation();
  return begin_call(__func__);
}

int ncclAllReduce(const void* from, void* to, std::size_t count, int type, int fold, void* handle,
                  void* stream_handle) {
  Communicator* const team = static_cast<Communicator*>(handle);
  Stream* const stream = &stream_of(stream_handle);
  if (team->board != &current_board()) die("a stream isn't that of the team's GPU");
  if (stream->capture) die("a collective call is captured, on which all ranks would have to agree");
  const auto reduce = type == calls::nccl_f32   ? all_reduce<float>
                      : type == calls::nccl_f64 ? all_reduce<double>
                                                : all_reduce<std::uint64_t>;
  grouped.emplace_back([=] {
    stream->run_until(stream->given());
    stand_in_controls()->kernels_before_sums.push_back(stand_in_controls()->kernels_run);
    reduce(from, to, count, fold, *team, stream);
  });
  if (!is_in_group) std::exchange(grouped, {}).front()();
  return begin_call(__func__);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
