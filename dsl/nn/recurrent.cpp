#include <weft/nn/recurrent.hpp>
#include "dsl/core/fail.hpp"

namespace weft::detail {

std::int64_t recurrent_width(std::string_view name, std::int64_t width, Where where) {
  if (width < 1) fail_at(where, "{}: the width must be at least 1, not {}", name, width);
  return width;
}

Shape recurrent_state_shape(std::string_view layer, const Shape& sequence, std::int64_t width,
                            Where where) {
  if (sequence.batch().empty() || !sequence.input().empty()) {
    fail_at(where,
            "{}: a sequence has time as its first batch axis, as in \"t,b|features\", but this has "
            "shape {}; as_batch makes batch axes",
            layer, sequence);
  }
  const Axis features{width};
  return {sequence.batch().subspan(1), {}, {&features, 1}};
}

}  // namespace weft::detail
