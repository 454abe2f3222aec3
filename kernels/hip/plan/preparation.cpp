// What is done to a program for a GPU before it is scheduled.
#include <weft/internal/gpu/schedule.hpp>

#include <map>

namespace weft::detail::gpu {

Plan plan_of(Program program, std::span<const int> virtual_buffers) {
  std::vector<int> unstored(virtual_buffers.begin(), virtual_buffers.end());
  for (const Statement& statement : program.statements) {
    // A routine keeps a pointer to each length.
    for (const SpaceAxis& axis : statement.space) {
      if (axis.length != no_buffer) program.buffers[axis.length].storage->lend();
    }
    // A product widens its operands as it fetches them, or gives them to matrix instructions.
    const Step& value = statement.formula[statement.value];
    if (statement.is_pointwise() && value.is_plain_load() && value.stored != value.type &&
        program.buffers[statement.target.buffer].type == value.type)
      unstored.push_back(statement.target.buffer);
  }
  return fuse(std::move(program), unstored);
}

void load_constants_from_memory(Plan& plan) {
  std::map<Type, std::vector<std::pair<Step*, std::size_t>>> constants;
  const auto collect = [&](Formula& formula, const Space& space) {
    for (int at = 0; at < formula.size(); ++at) {
      if (formula[at].kind == Step::constant && !formula.is_number(at, 0) && !formula.is_number(at, 1))
        constants[formula[at].type].emplace_back(&formula.steps[at], space.size());
    }
  };
  for (Kernel& kernel : plan.kernels) {
    collect(kernel.formula, kernel.space);
    if (kernel.head) collect(kernel.head->formula, kernel.space);
  }
  for (const auto& [type, steps] : constants) {
    const auto storage = make_ref<Storage>(type, std::ssize(steps));
    const int buffer = add_buffer(plan.buffers, type, std::ssize(steps), storage);
    for (std::int64_t place = 0; const auto& [step, rank] : steps) {
      write_cell(type, storage->memory, place, step->value);
      *step = {.kind = Step::load, .type = type, .stored = type,
               .access = {buffer, place++, Strides(rank, 0)}};
    }
  }
}

}  // namespace weft::detail::gpu
