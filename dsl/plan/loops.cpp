// Gives the body of each loop a plan of its own, and leaves one call in its place. Where the
// machine allows, a slice that the counter picks becomes an argument that moves from turn to turn.
//
//   for v0<9:                       v0, v1 =: loop(a2, v1)
//     v3[i] =: a2[4*v0+i]     ->      whose body is  a0[i] =: a0[i] * a1[i],
//     v1[i] =: v1[i] * v3[i]          with a1 moving by 4 elements
#include "dsl/plan/passes.hpp"
#include "dsl/plan/renumbering.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace weft::detail {
namespace {

/// The first and the last statement that use a buffer.
struct Lifetime {
  std::size_t first = SIZE_MAX, last = 0;
};

template <class Visit>
void for_each_buffer(const Statement& statement, Visit visit) {
  for (const SpaceAxis& axis : statement.space) {
    if (axis.length != no_buffer) visit(axis.length);
  }
  for_each_load(statement.formula, visit);
  for_each_target(statement, visit);
}

class Outliner {
 public:
  Outliner(Program& program, const Machine& machine)
      : program_(program),
        machine_(machine),
        lifetimes_(program.buffers.size()),
        group_sizes_(program.buffers.size()) {
    for (const Buffer& buffer : program.buffers) ++group_sizes_[buffer.group];
    for (std::size_t at = 0; at < program.statements.size(); ++at) {
      for_each_buffer(program.statements[at], [&](int buffer) {
        lifetimes_[buffer] = {std::min(lifetimes_[buffer].first, at), at};
      });
    }
  }

  void run() {
    std::vector<Statement> all = std::exchange(program_.statements, {});
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (!all[at].is<kind::Begin>()) {
        program_.statements.push_back(std::move(all[at]));
        continue;
      }
      const std::size_t end = other_end_of_loop(all, at);
      loop_ = {at, end};
      outline(std::move(all[at]),
              {std::make_move_iterator(&all[at + 1]), std::make_move_iterator(&all[end])});
      at = end;
    }
    // Windows exist only in the bodies.
    program_.buffers.resize(lifetimes_.size());
  }

 private:
  /// A buffer that stands for the slices of another, which lie so many elements apart.
  struct Window {
    int whole;
    std::int64_t stride;
  };

  int whole_of(int buffer) const {
    const auto window = windows_.find(buffer);
    return window != windows_.end() ? window->second.whole : buffer;
  }

  bool is_shared(int buffer) const {
    return windows_.contains(buffer) || program_.buffers[buffer].is_argument ||
           lifetimes_[buffer].first <= loop_.first || lifetimes_[buffer].last > loop_.last;
  }

  /// Whether it has made an access that the counter moves into one that needs no index.
  bool try_to_window(const Statement& statement, Access& access, int index, int counter) {
    if (index == no_step || statement.formula[index].kind != Step::load ||
        statement.formula[index].access.buffer != counter)
      return false;
    Buffer window = program_.buffers[access.buffer];
    if (!is_addressable(window.type) || !is_shared(access.buffer)) return false;
    window.size = footprint(statement.space, access);
    const auto number = static_cast<int>(program_.buffers.size());
    program_.buffers.push_back(window);
    windows_[number] = {access.buffer, access.index_stride};
    access = {number, access.offset, access.strides};
    return true;
  }

  void take_windows(Statement& statement, int counter) {
    bool has_changed = false;
    for (Step& step : statement.formula.steps) {
      if (step.kind != Step::load ||
          !try_to_window(statement, step.access, step.operands[0], counter))
        continue;
      step.operands[0] = no_step;
      has_changed = true;
    }
    if (statement.is<kind::Scatter>() &&
        try_to_window(statement, statement.target, statement.index(), counter)) {
      statement.kind = kind::Scatter{statement.fold()};
      has_changed = true;
    }
    if (!has_changed) return;
    statement.prune();
    statement.classify(statement.space);
  }

  /// Starts the counter ahead of the loop, and moves it on at the end of each turn.
  void count_turns(const Statement& begin, std::vector<Statement>& body) {
    const Access counter{begin.target.buffer};
    const bool runs_backward = begin.as<kind::Begin>()->runs_backward;
    const SpaceAxis turns = begin.space[0];
    Statement start = map_before(begin, {}, counter), next = start;
    Formula& first = start.formula;
    const int count = turns.length != no_buffer ? first.load({turns.length}, Type::i64)
                                                : first.number(turns.extent, Type::i64);
    start.value = runs_backward ? first.apply<ops::Sub>({count, first.number(1, Type::i64)})
                                : first.number(0, Type::i64);
    start.prune();
    program_.statements.push_back(std::move(start));
    next.value =
        next.formula.apply<ops::Add>({next.formula.load(counter, Type::i64),
                                      next.formula.number(runs_backward ? -1 : 1, Type::i64)});
    body.push_back(std::move(next));
  }

  Access all_of(int buffer) const { return {buffer, 0, {0}, 1, program_.buffers[buffer].size}; }

  /// Makes the statement a call on the buffers that the body shares, in the order of their numbers.
  std::vector<int> bind(Statement& call, std::span<const Statement> body,
                        std::span<const int> shared) {
    std::set<int> read, written;
    for (const Statement& statement : body) {
      for_each_target(statement, [&](int buffer) { written.insert(buffer); });
      for_each_load(statement.formula, [&](int buffer) { read.insert(buffer); });
      if (statement.fold() != nullptr) read.insert(statement.target.buffer);
    }
    kind::Call kind;
    call.target = all_of(call.target.buffer);
    for (const int buffer : shared) {
      const int whole = whole_of(buffer);
      Buffer& outer = program_.buffers[whole];
      if (written.contains(buffer) && whole != call.target.buffer) {
        kind.others.push_back(all_of(whole));
        outer.reason = Reason::called;
      }
      if (read.contains(buffer) || !written.contains(buffer))
        kind.operands.push_back(call.formula.load(all_of(whole), outer.type, call.value));
    }
    call.kind = std::move(kind);
    const std::vector<const Access*> accesses = call_accesses(call);
    std::vector<int> places;
    for (const int buffer : shared) {
      places.push_back(static_cast<int>(
          std::ranges::find(accesses, whole_of(buffer), &Access::buffer) - accesses.begin()));
    }
    return places;
  }

  Plan plan_of(std::vector<Statement> statements, Renumbering& numbers) const {
    const std::size_t shared = numbers.originals.size();
    for (Statement& statement : statements) numbers.apply_to(statement.space, statement);
    Program body{numbers.buffers_from(program_.buffers), std::move(statements),
                 program_.has_fast_precision};
    std::vector<MovingArgument> moving;
    for (std::size_t at = 0; at < shared; ++at) {
      body.buffers[at].is_argument = true;
      body.buffers[at].is_new = false;
      const int original = numbers.originals[at];
      if (const auto window = windows_.find(original); window != windows_.end())
        moving.push_back(
            {static_cast<int>(at), window->second.stride * size_of(body.buffers[at].type)});
      // Back ends take a buffer that is alone in its group to be aligned.
      if (group_sizes_[program_.buffers[original].group] > 1)
        body.buffers.push_back({.group = body.buffers[at].group});
    }
    std::optional<Plan> unrolled = machine_.moves_arguments ? as_one_formula(body) : std::nullopt;
    Plan plan = unrolled ? std::move(*unrolled) : make_plan(std::move(body), machine_);
    plan.moving_arguments = std::move(moving);
    return plan;
  }

  void outline(Statement begin, std::vector<Statement> body) {
    const int counter = begin.target.buffer;
    const bool runs_backward = begin.as<kind::Begin>()->runs_backward;
    bool reads_counter = false;
    for (Statement& statement : body) {
      if (machine_.moves_arguments) take_windows(statement, counter);
      for_each_load(statement.formula, [&](int buffer) { reads_counter |= buffer == counter; });
    }
    if (reads_counter) count_turns(begin, body);
    Renumbering numbers;
    for (const Statement& statement : body) {
      for_each_buffer(statement, [&](int buffer) {
        if (is_shared(buffer)) numbers(buffer);
      });
    }
    auto loop = std::make_shared<LoopBody>();
    loop->places = bind(begin, body, numbers.originals);
    Plan plan = plan_of(std::move(body), numbers);
    plan.runs_backward = runs_backward;
    loop->plan = std::make_shared<Plan>(std::move(plan));
    for (const int buffer : numbers.originals) loop->originals.push_back(whole_of(buffer));
    std::get<kind::Call>(begin.kind).loop = std::move(loop);
    program_.statements.push_back(std::move(begin));
  }

  Program& program_;
  const Machine& machine_;
  std::vector<Lifetime> lifetimes_;
  std::vector<int> group_sizes_;
  /// That of the loop in hand.
  Lifetime loop_;
  std::map<int, Window> windows_;
};

}  // namespace

void outline_loops(Program& program, const Machine& machine) { Outliner(program, machine).run(); }

}  // namespace weft::detail
