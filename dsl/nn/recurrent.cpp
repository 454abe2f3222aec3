#include <weft/nn/recurrent.hpp>
#include "dsl/core/fail.hpp"

namespace weft::detail {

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
