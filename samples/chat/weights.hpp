// A model's weights, frozen one at a time as they are read.
#pragma once
#include <weft/io.hpp>
#include <weft/weft.hpp>

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "../hub/model_files.hpp"

namespace samples {

class FrozenWeights {
 public:
  /// With no bits, they keep their type, and are read to where they stay. Otherwise each is only
  /// looked at, for a moment.
  FrozenWeights(const ModelFiles& files, std::optional<int> chosen_bits)
      : bits(chosen_bits), file_(files.weights(), {.mapped = bits.has_value()}) {}

  bool contains(const std::string& name) const { return file_.contains(name); }

  weft::Tensor<float> vector(const std::string& name, std::int64_t size) {
    return frozen(file_.get(checked(name, {size})));
  }

  /// Floats that are stored in the file's type, or else as integers.
  weft::Tensor<float> matrix(const std::string& name, const weft::Shape& shape,
                             std::optional<int> own_bits) {
    const auto read = [&]<class T>(T /*type*/) -> weft::Tensor<float> {
      if (!own_bits) return weft::cast<float>(frozen(file_.get<T>(name)));
      return frozen(file_.get<T>(name), {.bits = *own_bits});
    };
    const std::string type = file_.type_name(checked(name, shape));
    return type == "bf16" ? read(weft::bf16()) : type == "f16" ? read(weft::f16()) : read(0.F);
  }

  /// A weight that nothing has read belongs to another architecture.
  void require_all_read() const {
    for (const std::string& name : file_.names()) {
      if (!read_.contains(name) && !name.ends_with(".inv_freq") && name != "lm_head.weight")
        throw weft::Error(fmt::format("{}: the model has no use for \"{}\"", file_.path(), name));
    }
  }

  std::optional<int> bits;

 private:
  const std::string& checked(const std::string& name, const weft::Shape& shape) {
    if (file_.shape(name) != shape || file_.type_name(name).find('f') == name.npos) {
      throw weft::Error(
          fmt::format("{}: \"{}\" is {} of shape {}, but the model needs floats of shape {}",
                      file_.path(), name, file_.type_name(name), file_.shape(name), shape));
    }
    return *read_.insert(name).first;
  }

  weft::Safetensors file_;
  std::set<std::string> read_;
};

}  // namespace samples
