// Holds the CPU to the reference exactly, on data whose sums no order can change.
#pragma once
#include <complex>
#include <string>

#include "support/checks.hpp"

namespace checks {

/// Inside a property: small whole numbers, sometimes behind other strides.
template <class T>
Array<T> whole_numbers(const Shape& shape) {
  const auto part = [&] { return Array<double>(round(3 * random_array(shape, pick(0, 1000)))); };
  if constexpr (std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>) {
    return weft::cast<T>(part()) + weft::cast<T>(part()) * T(0, 1);
  } else if constexpr (std::is_same_v<T, double>) {
    return pick(0, 3) == 0 ? strided_copy(part()) : part();
  } else {
    return weft::cast<T>(part());
  }
}

template <class T>
Tensor<T> exact_constant(const Shape& shape) {
  return weft::constant(whole_numbers<T>(shape));
}

/// Inside a property: runs the code on 1 to 3 threads and then on the reference, and compares what
/// `read` gives after each. Returns the CPU's kernels.
std::string demand_as_reference(const weft::Code& code, auto read) {
  const weft::Routine routine = compile(code, weft::Device::cpu(pick(1, 3)));
  routine();
  const auto found = read();
  std::string listing = explain(routine);
  run(code, weft::Device::reference());
  demand(found == read(), listing);
  return listing;
}

template <class X>
std::string demand_as_reference(X expression) {
  const Tensor<typename X::value_type> y = std::move(expression);
  return demand_as_reference(forward(y), [&] { return y.value().to_vector(); });
}

inline bool mentions(const std::string& listing, const char* words) {
  return listing.find(words) != std::string::npos;
}

}  // namespace checks
