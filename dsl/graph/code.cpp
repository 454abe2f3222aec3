#include <weft/graph/code.hpp>
#include "dsl/graph/node.hpp"

namespace weft {

Code::Code(std::initializer_list<Code> parts) {
  for (const Code& part : parts) *this += part;
}

Code::Code(detail::Wrap step) : steps_{std::move(step.node)} {}

Code& Code::operator+=(const Code& next) {
  // By index, since `next` may be this.
  for (std::size_t i = 0, count = next.steps_.size(); i < count; ++i)
    steps_.push_back(next.steps_[i]);
  return *this;
}

namespace detail {

std::span<const NodeRef> steps_of(const Code& code) { return code.steps_; }

Code guarded(const Code& code, const NodeRef& parameter, Guard guard) {
  for (const NodeRef& step : steps_of(code)) {
    step->tensor().parameter = parameter;
    step->tensor().guard = guard;
  }
  return code;
}

}  // namespace detail
}  // namespace weft
