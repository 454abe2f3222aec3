// safetensors, the usual format of model weights.
#pragma once
#include <weft/io/archive.hpp>
#include <weft/io/path.hpp>

#include <map>
#include <string>
#include <vector>

namespace weft {

/// Opening reads and checks the header alone. `get` maps a tensor of the right type privately, so
/// it is read as it is used, and writes to the array never reach the file.
class Safetensors : public Archive {
 public:
  using Metadata = std::map<std::string, std::string>;

  explicit Safetensors(const detail::FilePath& path);
  Metadata metadata() const;
};

/// `save_safetensors("model.safetensors", {{"w", w}, {"steps", steps}}, {{"format", "pt"}})`.
void save_safetensors(const detail::FilePath& path, const std::vector<NamedArray>& arrays,
                      const Safetensors::Metadata& metadata = {});

}  // namespace weft
