// The one exception type that Weft throws.
#pragma once
#include <stdexcept>

namespace weft {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace weft
