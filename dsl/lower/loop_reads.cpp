#include "dsl/lower/loop_reads.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {
namespace {

bool carries_gradient(const Step& step) {
  return step.kind == Step::load && is_inexact(step.stored);
}

bool stays_inside(const Statement& statement, const Access& access, const Buffer& buffer) {
  const auto [lowest, highest] = reach(statement.space, access);
  const std::int64_t by_index = access.index_stride * (access.index_limit - 1);
  return !statement.bounds.empty() || (lowest + std::min<std::int64_t>(by_index, 0) >= 0 &&
                                       highest + std::max<std::int64_t>(by_index, 0) < buffer.size);
}

}  // namespace

std::vector<int> captured_by(std::span<const Statement> step, std::span<const Buffer> buffers,
                             std::size_t first_buffer) {
  std::map<int, bool> may_have_gradient;
  for (const Statement& statement : step) {
    for (const Step& load : statement.formula.steps) {
      if (!carries_gradient(load)) continue;
      const Buffer& read = buffers[load.access.buffer];
      if (!read.is_argument && std::cmp_greater_equal(load.access.buffer, first_buffer)) continue;
      // An argument that is read outside its first view is a constant's.
      may_have_gradient.emplace(load.access.buffer, true).first->second &=
          !read.is_argument || stays_inside(statement, load.access, read);
    }
  }
  std::vector<int> captured;
  for (const auto& [buffer, may_have] : may_have_gradient) {
    if (may_have) captured.push_back(buffer);
  }
  return captured;
}

Sources::Sources(std::span<const Statement> loop) {
  for (const Statement& statement : loop) {
    for (const Step& load : statement.formula.steps) {
      if (carries_gradient(load))
        for_each_target(statement, [&](int target) { loads_.emplace(target, load.access.buffer); });
    }
  }
}

boost::unordered_flat_set<int> Sources::of(std::vector<int> buffers) const {
  boost::unordered_flat_set<int> reached;
  while (!buffers.empty()) {
    const int buffer = buffers.back();
    buffers.pop_back();
    if (!reached.insert(buffer).second) continue;
    for (auto [load, end] = loads_.equal_range(buffer); load != end; ++load)
      buffers.push_back(load->second);
  }
  return reached;
}

}  // namespace weft::detail
