#include "kernels/reference/reference.hpp"
#include "dsl/ir/tuples.hpp"
#include "dsl/run/inner_plans.hpp"

#include <algorithm>

namespace weft::detail::reference {
namespace {

/// Evaluates a formula at each point of a space, in row-major order.
class Walker : public Executor {
 public:
  std::string describe() const override { return "reference loops"; }

 protected:
  Walker(Space space, Write write)
      : space_(std::move(space)),
        write_(std::move(write)),
        point_(space_.size()),
        cells_(write_.formula.steps.size()) {}

  template <class Visit>
  void for_each_point(const CallFrame& frame, Visit visit) {
    std::ranges::fill(point_, 0);
    for (std::size_t axis = 0; true;) {
      visit();
      for (axis = space_.size(); axis > 0 && ++point_[axis - 1] == frame.extent(space_[axis - 1]);
           --axis)
        point_[axis - 1] = 0;
      if (axis == 0) return;
    }
  }

  std::int64_t place(const Access& access, int index) const {
    return access.at(point_.data()) +
           (index == no_step ? 0 : cells_[index].as<std::int64_t>() * access.index_stride);
  }

  const Cell& evaluate(const CallFrame& frame) {
    for (int at = 0; at < write_.formula.size(); ++at)
      cells_[at] = evaluate(frame, write_.formula[at]);
    return cells_[write_.value];
  }

  static Cell apply(const Op& op, Type type, std::array<const void*, 3> operands) {
    Cell result;
    op.scalar(type)(operands.data(), &result, 1);
    return result;
  }

  /// After `evaluate`.
  const Cell& cell(int step) const { return cells_[step]; }

  Space space_;
  Write write_;

 private:
  Cell evaluate(const CallFrame& frame, const Step& step) const {
    const auto operand = [&](int i) {
      return step.operands[i] == no_step ? nullptr : &cells_[step.operands[i]];
    };
    switch (step.kind) {
      case Step::constant: return step.value;
      case Step::index: return Cell::of(place(step.access, no_step));
      case Step::load:
        return read_cell(step.stored, frame.memory[step.access.buffer],
                         place(step.access, step.operands[0]));
      case Step::cast:
        return round_cell(step.stored, convert_cell_for(write_.formula[step.operands[0]].type,
                                                        step.stored, *operand(0)));
      case Step::apply: break;
    }
    return apply(*step.op, step.type, {operand(0), operand(1), operand(2)});
  }

  std::vector<std::int64_t> point_;
  std::vector<Cell> cells_;
};

class ReferenceWrite final : public Walker {
 public:
  ReferenceWrite(const Plan& plan, Space space, Write write)
      : Walker(std::move(space), std::move(write)),
        type_(plan.buffers[write_.target.buffer].type) {}

  void run(const CallFrame& frame) override {
    const Memory& target = frame.memory[write_.target.buffer];
    if (write_.clears()) {
      const Cell neutral = neutral_of(*write_.fold(), type_);
      for_each_point(frame,
                     [&] { write_cell(type_, target, place(write_.target, no_step), neutral); });
    }
    const auto* const scan = write_.as<kind::Scan>();
    const auto is_outside = [&](const Bound& bound) {
      const std::int64_t position = place(bound.position, no_step);
      return position < 0 || position >= bound.limit;
    };
    for_each_point(frame, [&] {
      if (std::ranges::any_of(write_.bounds, is_outside)) return;
      Cell value = evaluate(frame);
      const std::int64_t element = place(write_.target, write_.index());
      if (write_.fold() != nullptr) {
        const Cell held = read_cell(type_, target, element);
        value = apply(*write_.fold(), type_, {&held, &value});
      }
      if (scan != nullptr && place(scan->position, no_step) > 0) {
        const Cell before = read_cell(type_, target, element - write_.target.strides[scan->axis()]);
        value = apply(*scan->fold, type_, {&before, &value});
      }
      write_cell(type_, target, element, value);
    });
  }

 private:
  Type type_;
};

/// Joins two tuples, whose parts are a frame's buffers, into the first.
class Joiner final : public Walker {
 public:
  explicit Joiner(TupleRule rule)
      : Walker({}, {rule.formula, rule.parts[0].joined, {}, {}, {}}),
        parts(std::move(rule.parts)) {}

  void run(const CallFrame& frame) override {
    evaluate(frame);
    for (std::size_t i = 0; i < parts.size(); ++i)
      write_cell(parts[i].type, frame.memory[i], 0, cell(parts[i].joined));
  }

  const std::vector<TupleRule::Part> parts;
};

class ReferenceTuples final : public Walker {
 public:
  ReferenceTuples(Space space, Write write)
      : Walker(std::move(space), std::move(write)), parts_(write_.parts()), joiner_({write_, {}}) {}

  void run(const CallFrame& frame) override {
    const std::size_t count = parts_.size();
    const auto held = [&](std::size_t i) {
      const Access& target = parts_[i].target;
      return Memory{static_cast<std::byte*>(frame.memory[target.buffer].base) +
                        place(target, no_step) * size_of(joiner_.parts[i].type),
                    {}};
    };
    for_each_point(frame, [&] {
      for (std::size_t i = 0; i < count; ++i)
        write_cell(joiner_.parts[i].type, held(i), 0, joiner_.parts[i].neutral);
    });
    for_each_point(frame, [&] {
      evaluate(frame);
      Cell given[most_tuple_parts];
      Memory both[2 * most_tuple_parts];
      for (std::size_t i = 0; i < count; ++i) {
        given[i] = cell(parts_[i].value);
        both[i] = held(i);
        both[count + i] = {&given[i], {}};
      }
      joiner_.run({both, nullptr, 0});
    });
  }

 private:
  SmallVector<Store, 1> parts_;
  Joiner joiner_;
};

class ReferenceCheck final : public Walker {
 public:
  explicit ReferenceCheck(const Statement& check) : Walker(check.space, check) {}

  void run(const CallFrame& frame) override {
    const kind::Check& check = *write_.as<kind::Check>();
    for_each_point(frame, [&] { check.require(evaluate(frame).as<std::int64_t>()); });
  }
};

std::unique_ptr<Executor> make_executor(const Plan& plan, Space space, Write write) {
  if (write.is<kind::Tuples>())
    return std::make_unique<ReferenceTuples>(std::move(space), std::move(write));
  return std::make_unique<ReferenceWrite>(plan, std::move(space), std::move(write));
}

class ReferenceExecutable final : public HostExecutable {
 public:
  ReferenceExecutable(Plan plan, Workspace workspace)
      : HostExecutable(std::move(plan), std::move(workspace)) {
    Executors kernels, checks;
    for (const Kernel& kernel : plan_.kernels) {
      // The library's functions have one form each, which tests hold to identities.
      const kind::Call* const call = kernel.call();
      kernels.push_back(
          call == nullptr
              ? make_executor(plan_, kernel.space, *kernel.head)
              : make_inner_call(plan_, kernel, call->loop ? Device::reference() : Device::cpu(1)));
    }
    for (const Check& check : plan_.checks)
      checks.push_back(std::make_unique<ReferenceCheck>(check.statement));
    take_executors(std::move(kernels), std::move(checks), 1);
  }
};

class ReferenceBackend final : public Backend {
 public:
  const Machine& machine() const override {
    static constexpr Machine naive{.fuses = false};
    return naive;
  }
  std::unique_ptr<Executable> compile(Plan plan, Device /*device*/,
                                      Workspace workspace) const override {
    return std::make_unique<ReferenceExecutable>(std::move(plan), std::move(workspace));
  }
};

}  // namespace

const Backend& backend() {
  static constexpr ReferenceBackend only;
  return only;
}

}  // namespace weft::detail::reference
