#include "dsl/run/inner_plans.hpp"
#include "dsl/core/numbers.hpp"
#include "dsl/plan/renumbering.hpp"
#include "dsl/run/backend.hpp"

#include <fmt/format.h>

namespace weft::detail {
namespace {

class InnerCall final : public Executor {
 public:
  explicit InnerCall(InnerPlan inner)
      : inner_(std::move(inner)), arguments_(inner_.buffers.size()) {}

  void run(const CallFrame& frame) override {
    for (std::size_t at = 0; at < arguments_.size(); ++at)
      arguments_[at] = frame.memory[inner_.buffers[at]];
    inner_.executable->repeat(arguments_, frame.extent(inner_.turns));
  }
  std::int64_t held_bytes() const override {
    return inner_.executable->held_bytes() + inner_.executable->plan().arena_bytes;
  }
  std::string describe() const override { return inner_.describe(); }
  const Executable* body() const override {
    return inner_.is_loop ? inner_.executable.get() : nullptr;
  }

 private:
  InnerPlan inner_;
  std::vector<Memory> arguments_;
};

}  // namespace

InnerPlan::InnerPlan(const Plan& outer, const Kernel& call, Device device)
    : is_loop(call.call()->loop != nullptr) {
  Plan plan;
  if (is_loop) {
    const LoopBody& body = *call.call()->loop;
    const std::vector<const Access*> accesses = call_accesses(*call.head);
    for (const int place : body.places) buffers.push_back(accesses[place]->buffer);
    plan = *body.plan;
    turns = call.space[0];
  } else {
    Renumbering numbers;
    Kernel& alone = plan.kernels.emplace_back(call);
    numbers.apply_to(alone.space, *alone.head);
    plan.buffers = numbers.buffers_from(outer.buffers);
    for (Buffer& buffer : plan.buffers) buffer.is_argument = true;
    buffers = std::move(numbers.originals);
  }
  executable = backend_of(device).compile(std::move(plan), device, {});
}

std::string InnerPlan::describe() const {
  if (!is_loop) return executable->describe(0);
  return fmt::format("{}{}, of {} with {} bytes of temporaries", counted(turns.extent, "turn"),
                     executable->plan().runs_backward ? " from the last" : "",
                     counted(std::ssize(executable->sweeps()), "kernel"),
                     executable->plan().arena_bytes);
}

std::unique_ptr<Executor> make_inner_call(const Plan& outer, const Kernel& call, Device device) {
  return std::make_unique<InnerCall>(InnerPlan(outer, call, device));
}

}  // namespace weft::detail
