// A block's threads are fibres, which take turns on one thread of the host.
#include "machine.hpp"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "meter.hpp"

namespace emulation {
namespace {

enum class Waits { for_nothing, for_wave, for_block };

struct Lane {
  boost::context::fiber self, scheduler;
  Waits waits = Waits::for_nothing;
  unsigned exchanges = 0;
};

struct Grid {
  Machine machine;
  Entry entry;
  const unsigned long long* arguments;
  unsigned wave;
  std::vector<Lane> lanes;
  /// Two sets, since a lane may make its next exchange while others still read the last.
  Slot slots[2][64];
};

// Never destroyed, since its fibres never end.
Grid& grid = *new Grid{};

void pause_lane(Waits waits) {
  Lane& lane = grid.lanes[grid.machine.thread.x];
  lane.waits = waits;
  lane.scheduler = std::move(lane.scheduler).resume();
}

const Slot* exchange_slots(const Slot& own) {
  Slot* slots = grid.slots[grid.lanes[grid.machine.thread.x].exchanges++ % 2];
  slots[grid.machine.thread.x % grid.wave] = own;
  pause_lane(Waits::for_wave);
  return slots;
}

void add_lane() {
  constexpr std::size_t stack_bytes = 1 << 20;
  grid.lanes.emplace_back().self = boost::context::fiber(
      std::allocator_arg, boost::context::protected_fixedsize_stack(stack_bytes),
      [](boost::context::fiber&& scheduler) -> boost::context::fiber {
        grid.lanes[grid.machine.thread.x].scheduler = std::move(scheduler);
        while (true) {
          grid.entry(&grid.machine, grid.arguments);
          pause_lane(Waits::for_nothing);
        }
      });
}

Waits run_wave(unsigned first) {
  while (true) {
    for (unsigned thread = first; thread < first + grid.wave; ++thread) {
      grid.machine.thread.x = thread;
      Lane& lane = grid.lanes[thread];
      lane.self = std::move(lane.self).resume();
      if (lane.waits != grid.lanes[first].waits) die("only some lanes of a wave reach a barrier");
    }
    if (grid.lanes[first].waits == Waits::for_wave) continue;
    meter_wave_done();
    return grid.lanes[first].waits;
  }
}

}  // namespace

void run_grid(Entry entry, const unsigned long long* arguments, unsigned blocks, unsigned threads,
              unsigned wave) {
  while (grid.lanes.size() < threads) add_lane();
  grid.machine = {
      {},           {},          {blocks}, [] { pause_lane(Waits::for_block); }, exchange_slots,
      meter_global, meter_shared};
  grid.entry = entry;
  grid.arguments = arguments;
  grid.wave = wave;
  for (Lane& lane : grid.lanes) lane.exchanges = 0;
  for (unsigned block = blocks; block-- > 0;) {
    grid.machine.block.x = block;
    for (Waits all = Waits::for_block; all == Waits::for_block;) {
      for (unsigned first = 0; first < threads; first += wave) {
        const Waits own = run_wave(block % 2 == 0 ? first : threads - wave - first);
        if (first > 0 && own != all) die("only some waves of a block reach a barrier");
        all = own;
      }
    }
  }
  meter_launch_done();
  stand_in_meter()->matrix_terms += grid.machine.matrix_terms;
  stand_in_meter()->scalar_terms += grid.machine.scalar_terms;
}

void die(const char* why) {
  std::fprintf(stderr, "emulated GPU: %s\n", why);
  std::abort();
}

}  // namespace emulation
