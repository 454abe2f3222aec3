// What an emulated kernel sees of the machine that runs it.
#pragma once

namespace emulation {

struct Coordinate {
  unsigned x;
};

/// What a lane shows the others of its wave.
struct alignas(16) Slot {
  unsigned char bytes[64];
};

struct Machine {
  Coordinate thread, block, blocks;
  void (*wait_for_block)();
  /// Waits for the wave, and gives all of its lanes' slots.
  const Slot* (*exchange)(const Slot& own);
  /// As in meter.hpp.
  void (*meter_global)(const void* address, unsigned bytes, bool is_store);
  void (*meter_shared)(unsigned thread, const void* address, unsigned bytes, const void* site);
  long long matrix_terms = 0, scalar_terms = 0;
};

/// Runs a kernel on these arguments. Given none, it only says how many it takes.
using Entry = int (*)(Machine* machine, const unsigned long long* arguments);

/// Blocks run from the last to the first. Each wave runs as far ahead of the others as the barriers
/// let it, and each lane as far as the shuffles do, so a missing barrier gives wrong values.
void run_grid(Entry entry, const unsigned long long* arguments, unsigned blocks, unsigned threads,
              unsigned wave);

/// For what a real GPU would answer with a hang or with garbage.
[[noreturn]] void die(const char* why);

}  // namespace emulation
