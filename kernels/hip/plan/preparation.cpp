// What is done to a program for a GPU before it is scheduled.
#include "kernels/hip/plan/schedule.hpp"

#include <map>

namespace weft::detail::hip {

namespace {

/// Whether it copies narrow elements into a temporary of the type that they compute in.
bool widens(const Statement& statement, const std::vector<Buffer>& buffers) {
  const Step& value = statement.formula[statement.value];
  return value.is_plain_load() && value.stored != value.type && statement.is_pointwise() &&
         buffers[statement.target.buffer].type == value.type &&
         !buffers[statement.target.buffer].storage;
}

/// The planner inlines nothing into a padded window, which reaches outside its operand. A widened
/// copy that is laid out like its source needs no map, so there the window can read the source.
void read_windows_narrow(Program& program) {
  struct Source {
    const Statement* copy = nullptr;
    /// The writes to its group, when it was copied.
    int writes = 0;
  };
  std::vector<Source> sources(program.buffers.size());
  std::vector<int> writes(program.buffers.size());
  const auto writes_to = [&](int buffer) -> int& { return writes[program.buffers[buffer].group]; };
  for (Statement& statement : program.statements) {
    const int target = statement.target.buffer;
    if (target == no_buffer) continue;
    ++writes_to(target);
    for (Step& step : statement.formula.steps) {
      if (statement.bounds.empty() || !step.is_plain_load()) continue;
      const auto [copy, writes_then] = sources[step.access.buffer];
      if (copy == nullptr) continue;
      const Step& narrow = copy->formula[copy->value];
      if (writes_to(narrow.access.buffer) != writes_then) continue;
      step.stored = narrow.stored;
      step.access.buffer = narrow.access.buffer;
      step.access.offset += narrow.access.offset - copy->target.offset;
    }
    const Access& read = statement.formula[statement.value].access;
    sources[target] = {};
    if (writes_to(target) == 1 && widens(statement, program.buffers) &&
        read.strides == statement.target.strides)
      sources[target] = {&statement, writes_to(read.buffer)};
  }
}

}  // namespace

Plan plan_of(Program program, std::span<const int> virtual_buffers) {
  read_windows_narrow(program);
  std::vector<int> unstored(virtual_buffers.begin(), virtual_buffers.end());
  for (const Statement& statement : program.statements) {
    // A product widens its operands as it fetches them, or gives them to matrix instructions.
    if (widens(statement, program.buffers)) unstored.push_back(statement.target.buffer);
  }
  return fuse(std::move(program), unstored);
}

void load_constants_from_memory(Plan& plan) {
  std::map<Type, std::vector<std::pair<Step*, std::size_t>>> constants;
  const auto collect = [&](Formula& formula, const Space& space) {
    for (int at = 0; at < formula.size(); ++at) {
      if (formula[at].kind == Step::constant && !formula.is_number(at, 0) &&
          !formula.is_number(at, 1))
        constants[formula[at].type].emplace_back(&formula.steps[at], space.size());
    }
  };
  for (Kernel& kernel : plan.kernels) {
    collect(kernel.formula, kernel.space);
    if (kernel.head) collect(kernel.head->formula, kernel.space);
  }
  for (const auto& [type, steps] : constants) {
    const auto storage = make_ref<Storage>(type, std::ssize(steps));
    const int buffer = add_buffer(plan.buffers, {type, std::ssize(steps), storage});
    for (std::int64_t place = 0; const auto& [step, rank] : steps) {
      write_cell(type, storage->memory, place, step->value);
      *step = {.kind = Step::load,
               .type = type,
               .stored = type,
               .access = {buffer, place++, Strides(rank, 0)}};
    }
  }
}

}  // namespace weft::detail::hip
