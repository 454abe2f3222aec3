// Holds a pretrained model's results to those that another library saved.
#pragma once
#include <weft/io.hpp>
#include <weft/weft.hpp>

#include <fmt/format.h>

#include <string>

#include "../command_line.hpp"

namespace samples {

inline Argument expect_argument(std::string& npy_path) {
  return {"--expect", &npy_path, "Fail unless the logits are within 0.001 of this .npy file"};
}

inline void expect_values(const weft::Array<float>& values, const std::string& npy_path,
                          const char* name = "logits", double tolerance = 1e-3) {
  const weft::Array<float> expected = weft::load_npy(npy_path);
  if (expected.shape() != values.shape()) {
    throw weft::Error(fmt::format("{}: holds shape {}, but the {} have {}", npy_path,
                                  expected.shape(), name, values.shape()));
  }
  const float difference = amax(abs(values - expected)).item();
  const std::string finding =
      fmt::format("{}: {} differ by up to {:.2g}", npy_path, name, difference);
  if (!(difference <= tolerance)) {
    throw weft::Error(fmt::format("{}, which is more than {}", finding, tolerance));
  }
  fmt::print(stderr, "{}\n", finding);
}

}  // namespace samples
