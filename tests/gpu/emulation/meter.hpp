// What emulated kernels have done, which they count if WEFT_STAND_IN is "metered".
#pragma once
#include <cstdint>

namespace emulation {

struct Meter {
  /// The bytes of global memory that threads have asked for.
  std::int64_t loaded = 0, stored = 0;
  /// The bytes of the sectors of 32 that a launch has reached, each once: what a cache leaves.
  std::int64_t read = 0, written = 0;
  /// Products that were summed by matrix instructions, by `fma`, and by the vendor's BLAS.
  std::int64_t matrix_terms = 0, scalar_terms = 0, library_terms = 0;
  /// The passes that waves have made over shared memory's 32 banks, and those that were needless.
  std::int64_t bank_passes = 0, bank_conflicts = 0;
};

/// Addresses that are no device's are ignored.
void meter_global(const void* address, unsigned bytes, bool is_store);
/// `site` tells one instruction from another.
void meter_shared(unsigned thread, const void* address, unsigned bytes, const void* site);
/// A wave has come to a barrier or to its end, and so each lane has made all its accesses.
void meter_wave_done();
void meter_launch_done();

}  // namespace emulation

extern "C" emulation::Meter* stand_in_meter();
