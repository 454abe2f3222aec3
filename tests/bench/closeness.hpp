// The check that a result passes before it is timed.
#pragma once
#include <weft/weft.hpp>

#include <fmt/format.h>

#include <type_traits>

namespace bench {

/// `T` is the type that the workload computes in. For `bf16`, the limit is two units in the last
/// place of the largest element.
template <class T, class Got, class Expected>
void require_close(const Got& got, const Expected& expected) {
  constexpr float tolerance = std::is_same_v<T, float> ? 1e-4F : 1.0F / 64;
  const weft::DeviceScope host(weft::Device::cpu());
  const weft::Array<float> ours = weft::cast<float>(got), theirs = weft::cast<float>(expected);
  const float error = amax(abs(ours - theirs)).item(), scale = amax(abs(theirs)).item();
  if (!(error <= tolerance * scale))
    throw weft::Error(fmt::format("the result is off by {} in {}", error, scale));
}

}  // namespace bench
