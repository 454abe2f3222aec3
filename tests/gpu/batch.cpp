#include "batch.hpp"

#include <cstdlib>

namespace on_gpu {

Device tested_device() {
  const char* name = std::getenv("WEFT_TEST_DEVICE");
  return name != nullptr ? parse_device(name) : Device::gpu();
}

Array<double> fresh_values(const Shape& shape) {
  static std::uint64_t seed = 0;
  return random_array(shape, ++seed);
}

Tensor<int> indices_below(int limit, const Shape& shape) {
  return constant(Array<int>(cast<int>((fresh_values(shape) + 2) * (limit / 4.0))));
}

Tensor<float> Batch::add_loss(const std::string& name, const Tensor<float>& y, double tolerance) {
  Tensor<float> loss = sum(mul(y, given(y.shape())));
  code += Code{forward(y), backprop(loss)};
  watch(name, y, tolerance);
  return loss;
}

std::vector<Array<double>> Batch::outcome(Device device) const {
  for (const auto& reset : resets_) reset();
  compile(code, device, {.precision = precision})();
  std::vector<Array<double>> values;
  values.reserve(watched_.size());
  for (const Watched& each : watched_) values.push_back(each.read());
  return values;
}

void Batch::check(const std::vector<std::string>& methods, Device against) const {
  // The GPU goes first, so that it can't pass by leaving the other's results where they are.
  const std::vector<Array<double>> got = outcome(tested_device()), expected = outcome(against);
  REQUIRE(!got.empty());
  for (std::size_t i = 0; i < got.size(); ++i)
    CHECK_MESSAGE(distance(got[i], expected[i]) <= watched_[i].tolerance, watched_[i].name);
  const std::string text = source();
  for (const std::string& method : methods) {
    const bool is_used = text.find(method) != std::string::npos;
    CHECK_MESSAGE(is_used, method);
  }
}

}  // namespace on_gpu
