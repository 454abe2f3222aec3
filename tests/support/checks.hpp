// What the suites share: comparisons, random data, finite differences and seeded properties.
#pragma once
#include <weft/weft.hpp>

#include <doctest/doctest.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

namespace checks {

using weft::Array;
using weft::Shape;
using weft::Tensor;
using Floats = std::vector<float>;
using Doubles = std::vector<double>;
using Ints = std::vector<int>;

inline constexpr float inf = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// Drawn without Weft's own generator, from -2 to 2.
Array<double> random_array(const Shape& shape, std::uint64_t seed);

/// The largest difference over the largest magnitude (or 1); infinite if shapes or NaNs differ.
double distance(const Array<double>& got, const Array<double>& expected);

template <weft::Shaped X>
std::string shape_text(const X& x) {
  return to_string(x.shape());
}

/// The message of the weft::Error that `work` throws, or "no error".
std::string error_of(const std::function<void()>& work);

/// The largest distance, on the CPU and the reference, of each parameter's gradient of a randomly
/// weighted sum of `y` from central differences.
double gradient_error(const Tensor<double>& y);

/// Runs a RapidCheck property with a fixed seed.
void for_all(int cases, const std::function<void()>& property);
/// Inside a property: a number from `low` to `high`.
int pick(int low, int high);
/// Inside a property: fails it with this message unless `holds`.
void demand(bool holds, const std::string& message);

/// Inside a property: the same values behind other strides.
Array<double> strided_copy(const Array<double>& values);

/// The calls of operator new so far, on all threads.
std::int64_t allocation_count();
/// Runs `work` with every allocation after the first `allowed` failing. False if none did.
bool runs_out_of_memory(std::int64_t allowed, const std::function<void()>& work);

/// On a stack of 256 KB, which a few thousand frames would overflow.
void on_small_stack(std::function<void()> work);

/// WEFT_TEST_EFFORT, by which tests multiply their number of cases.
double effort();

}  // namespace checks

/// Checks that a statement throws weft::Error, and that the message has this text in it.
#define CHECK_ERROR(text, ...)                                               \
  CHECK(checks::error_of([&] { static_cast<void>(__VA_ARGS__); }).c_str() == \
        doctest::Contains(text))
