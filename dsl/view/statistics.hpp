// What the tracer says of an op's result.
#pragma once
#include "dsl/core/storage.hpp"

#include <cstdint>
#include <string>

namespace weft::detail {

/// NaNs are left out. Complex numbers count as their magnitudes, and random bits as their words.
struct Statistics {
  std::int64_t count = 0, nans = 0;
  double mean = 0, deviation = 0, least = 0, greatest = 0;
  bool all_zeros = true, all_ones = true;
};

/// Takes no longer for the axes that are broadcast.
Statistics statistics_of(const Stored& values);

/// `μ=0.01 σ=0.98 range=[-3.90,4.12] nans=0`
std::string to_string(const Statistics& statistics);

}  // namespace weft::detail
