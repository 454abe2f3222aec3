#include "meter.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "boards.hpp"

namespace emulation {
namespace {

constexpr std::uintptr_t sector_bytes = 32, banks = 32, bank_bytes = 4;

struct Tally {
  boost::unordered_flat_set<std::uintptr_t> sectors[2];
  /// For each site, size and group of lanes that the banks serve together: each lane's addresses.
  std::map<std::tuple<const void*, unsigned, unsigned>,
           std::map<unsigned, std::vector<std::uintptr_t>>>
      shared;
};
Tally& tally = *new Tally;

bool is_on_a_device(const void* address) {
  const auto* const byte = static_cast<const char*>(address);
  for (int number = 0; number < board_count; ++number) {
    const Ranges& memory = board_at(number).memory;
    const auto next = memory.upper_bound(byte);
    if (next != memory.begin() && byte < std::prev(next)->first + std::prev(next)->second)
      return true;
  }
  return false;
}

/// A bank gives one word in a pass, to any number of lanes.
int count_passes(const std::set<std::uintptr_t>& words) {
  std::array<int, banks> asked{};
  for (const std::uintptr_t word : words) ++asked[word % banks];
  return std::ranges::max(asked);
}

}  // namespace

void meter_global(const void* address, unsigned bytes, bool is_store) {
  if (!is_on_a_device(address)) return;
  (is_store ? stand_in_meter()->stored : stand_in_meter()->loaded) += bytes;
  const auto first = reinterpret_cast<std::uintptr_t>(address);
  for (std::uintptr_t at = first / sector_bytes; at <= (first + bytes - 1) / sector_bytes; ++at)
    tally.sectors[is_store ? 1 : 0].insert(at);
}

void meter_shared(unsigned thread, const void* address, unsigned bytes, const void* site) {
  const auto together = static_cast<unsigned>(std::min(banks, banks * bank_bytes / bytes));
  tally.shared[{site, bytes, thread / together}][thread].push_back(
      reinterpret_cast<std::uintptr_t>(address));
}

void meter_wave_done() {
  for (const auto& [key, lanes] : std::exchange(tally.shared, {})) {
    for (std::size_t turn = 0;; ++turn) {
      std::set<std::uintptr_t> words;
      for (const auto& [thread, addresses] : lanes) {
        for (unsigned at = 0; turn < addresses.size() && at < std::get<1>(key); at += bank_bytes)
          words.insert((addresses[turn] + at) / bank_bytes);
      }
      if (words.empty()) break;
      const int passes = count_passes(words);
      stand_in_meter()->bank_passes += passes;
      stand_in_meter()->bank_conflicts += passes - 1;
    }
  }
}

void meter_launch_done() {
  const auto take_bytes = [](auto& sectors) {
    return static_cast<std::int64_t>(std::exchange(sectors, {}).size() * sector_bytes);
  };
  stand_in_meter()->read += take_bytes(tally.sectors[0]);
  stand_in_meter()->written += take_bytes(tally.sectors[1]);
}

}  // namespace emulation

extern "C" emulation::Meter* stand_in_meter() {
  static emulation::Meter meter;
  return &meter;
}
