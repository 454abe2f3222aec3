// The source of a user's code, for reading or for another compiler.
#include <weft/run/routine.hpp>
#include "dsl/graph/inference.hpp"
#include "dsl/lower/lowering.hpp"
#include "kernels/hip/emit/module.hpp"

#include <algorithm>

namespace weft::detail::hip {
namespace {

/// The extents that the inputs have been set to.
Bindings bindings_in(std::span<const NodeRef> steps) {
  Bindings bindings;
  for (Node* node : reachable(steps)) {
    const std::span<const Axis> axes = node->shape.axes();
    for (std::size_t i = 0; node->kind == Node::Kind::input && i < axes.size(); ++i) {
      if (axes[i].extent < 0 &&
          std::ranges::count(bindings, axes[i].name, &Bindings::value_type::first) == 0)
        bindings.emplace_back(axes[i].name, leaf_value(*node).shape.axes()[i].extent);
    }
  }
  return bindings;
}

}  // namespace
}  // namespace weft::detail::hip

std::string weft::hip_source(const Code& code) {
  using namespace detail;
  // Parameters are drawn when they are first lowered, which mustn't need a GPU either.
  const DeviceScope scope(Device::cpu());
  settle(steps_of(code));
  Lowering lowering;
  lowering.bindings = hip::bindings_in(steps_of(code));
  lowering.lower_code(steps_of(code));
  Plan plan = hip::plan_of(std::move(lowering.program), lowering.virtual_buffers);
  const hip::Schedule schedule = hip::schedule_of(plan);
  return hip::emit_module(schedule, plan.buffers).source;
}
