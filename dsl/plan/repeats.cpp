// Computes once what two statements compute alike.
//
//   v1 =:+ a0[i];  v2 =:+ a0[i];  a3 =: v1 * v2    ->    v1 =:+ a0[i];  a3 =: v1 * v1
//
// A cheap value is left to each of its readers, where inlining will compute it for less than a
// load.
#include "dsl/plan/passes.hpp"

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <numeric>

namespace weft::detail {
namespace {

bool is_dear(const Statement& statement) {
  return !statement.is_pointwise() ||
         std::ranges::any_of(statement.formula.steps, [](const Step& step) {
           return step.kind == Step::apply && !step.op->cheap;
         });
}

bool call_alike(const Statement& a, const Statement& b) {
  const auto *const first = a.as<kind::Call>(), *const second = b.as<kind::Call>();
  return first != nullptr && second != nullptr && first->library && second->library &&
         first->library->gives_the_same_as(*second->library) && first->operands == second->operands;
}

class RepeatFinder {
 public:
  explicit RepeatFinder(Program& program)
      : program_(program),
        facts_(program.buffers.size()),
        first_by_hash_(program.statements.size()) {
    for (int buffer = 0; buffer < std::ssize(facts_); ++buffer)
      facts_[buffer].equal = facts_[buffer].heir = buffer;
    for (const Statement& statement : program.statements)
      for_each_target(statement, [&](int target) { ++facts_[target].writers; });
  }

  /// Whether any buffer has been replaced.
  bool run() {
    bool has_replaced = false;
    for (int at = 0; at < std::ssize(program_.statements); ++at) {
      Statement& statement = program_.statements[at];
      for (Step& step : statement.formula.steps) {
        if (step.kind == Step::load) step.access.buffer = facts_[step.access.buffer].heir;
      }
      const int target = statement.target.buffer;
      if (target == no_buffer) continue;
      if (const Statement* first = find_first(at)) {
        facts_[target].equal = first->target.buffer;
        if (is_dear(statement)) facts_[target].heir = first->target.buffer;
        has_replaced = has_replaced || facts_[target].heir != target;
      }
      for_each_target(
          statement, [&](int written) { facts_[program_.buffers[written].group].written_at = at; });
    }
    return has_replaced;
  }

 private:
  struct BufferFacts {
    int writers = 0;
    /// For the first buffer of a group: the last statement so far to write to any of it.
    int written_at = -1;
    /// The first buffer with the same values, and the one to read in its place.
    int equal = no_buffer, heir = no_buffer;
  };

  /// An earlier statement that gives the same values, if there is one.
  const Statement* find_first(int at) {
    const Statement& statement = program_.statements[at];
    const Buffer& buffer = program_.buffers[statement.target.buffer];
    if (buffer.is_argument || buffer.is_virtual || is_quantised(buffer.type) ||
        facts_[statement.target.buffer].writers > 1 || !statement.bounds.empty() ||
        statement.is<kind::Tuples>() || statement.is<kind::Scan>())
      return nullptr;
    int& first = first_by_hash_.emplace(hash_of(statement), at).first->second;
    if (first != at && are_alike(first, statement)) return &program_.statements[first];
    first = at;
    return nullptr;
  }

  int source_of(const Step& step) const {
    return step.kind == Step::load ? facts_[step.access.buffer].equal : no_buffer;
  }

  std::size_t hash_of(const Statement& statement) const {
    std::size_t hash = boost::hash_value(statement.fold());
    for (const Step& step : statement.formula.steps) {
      boost::hash_combine(hash, step.op);
      boost::hash_combine(hash, source_of(step) + step.access.offset * 31);
      if (step.kind == Step::constant) boost::hash_combine(hash, step.value.as<std::uint64_t>());
    }
    for (const std::int64_t stride : statement.target.strides) boost::hash_combine(hash, stride);
    return hash;
  }

  bool are_alike(int first_at, const Statement& later) const {
    const Statement& first = program_.statements[first_at];
    const auto is_same_step = [&](const Step& a, Step b) {
      if (source_of(a) != source_of(b)) return false;
      b.access.buffer = a.access.buffer;
      return a == b && (a.kind != Step::load ||
                        facts_[program_.buffers[source_of(a)].group].written_at < first_at);
    };
    const Buffer &own = program_.buffers[later.target.buffer],
                 &other = program_.buffers[first.target.buffer];
    return own.type == other.type && own.size == other.size && first.space == later.space &&
           first.target.offset == later.target.offset &&
           first.target.strides == later.target.strides && first.value == later.value &&
           first.fold() == later.fold() && first.clears() == later.clears() &&
           ((first.index() == no_step && later.index() == no_step) || call_alike(first, later)) &&
           std::ranges::equal(first.formula.steps, later.formula.steps, is_same_step);
  }

  Program& program_;
  std::vector<BufferFacts> facts_;
  boost::unordered_flat_map<std::size_t, int> first_by_hash_;
};

}  // namespace

void merge_repeats(Program& program) {
  if (program.statements.size() > 2 && RepeatFinder(program).run()) remove_dead_statements(program);
}

}  // namespace weft::detail
