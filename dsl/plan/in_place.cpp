// Builds a temporary where it would be copied to: in an argument, or in its part of a larger value.
// It serves those whose copy can't join their kernel, such as a join, a padding or a scan.
//
//   v2[i] =: a0[i];  v2[i+4] =: a1[i];  a3[j] =: v2[j]    ->    a3[i] =: a0[i];  a3[i+4] =: a1[i]
#include "dsl/plan/passes.hpp"

#include <algorithm>
#include <numeric>

namespace weft::detail {
namespace {

/// The temporary that a statement copies whole.
int copied_temporary(const Program& program, const Statement& copy) {
  if (!copy.is_pointwise() || !copy.formula[copy.value].is_plain_load()) return no_buffer;
  const Access& source = copy.formula[copy.value].access;
  const Buffer &from = program.buffers[source.buffer], &to = program.buffers[copy.target.buffer];
  const bool is_whole_copy = !from.is_argument && from.type == to.type && !is_quantised(to.type) &&
                             !has_lengths(copy.space) && !may_collide(copy.space, source) &&
                             static_cast<double>(from.size) == point_count(copy.space) &&
                             footprint(copy.space, source) == from.size;
  return is_whole_copy ? source.buffer : no_buffer;
}

/// Whether two statements write parts of one value that lie one after the other along some axis.
bool write_apart(const Statement& a, const Statement& b) {
  if (a.target.offset > b.target.offset) return write_apart(b, a);
  if (a.target.buffer != b.target.buffer || a.target.strides != b.target.strides ||
      !a.is_pointwise() || !b.is_pointwise())
    return false;
  const std::int64_t gap = b.target.offset - a.target.offset;
  for (std::size_t axis = 0; axis < a.space.size(); ++axis) {
    const std::int64_t stride = a.target.strides[axis];
    if (stride <= 0 || gap % stride != 0 || gap / stride < a.space[axis].extent) continue;
    Space both = a.space, others = b.space;
    both[axis].extent = gap / stride + b.space[axis].extent;
    others[axis] = a.space[axis];
    if (others == a.space && !may_collide(both, a.target)) return true;
  }
  return false;
}

class InPlaceBuilder {
 public:
  explicit InPlaceBuilder(Program& program)
      : program_(program),
        statements_(program.statements),
        groups_(program.buffers.size()),
        covers_(statements_.size()) {
    std::iota(covers_.begin(), covers_.end(), 0);
    for (int at = 0; at < std::ssize(statements_); ++at) {
      const Statement& statement = statements_[at];
      for_each_load(statement.formula, [&](int buffer) { uses_of(buffer).reads.push_back(at); });
      for_each_target(statement, [&](int buffer) { uses_of(buffer).writes.push_back(at); });
    }
  }

  void run() {
    std::vector<bool> is_dropped(statements_.size());
    for (int at = 0; at < std::ssize(statements_); ++at) {
      if (statements_[at].is<kind::Check>() || statements_[at].is<kind::Call>()) checked_at_ = at;
      const int temporary = copied_temporary(program_, statements_[at]);
      is_dropped[at] =
          temporary != no_buffer && may_move(temporary, at) && try_to_move(temporary, at);
    }
    std::erase_if(statements_, [&](const Statement& statement) {
      return static_cast<bool>(is_dropped[&statement - statements_.data()]);
    });
  }

 private:
  /// The statements that use a group of buffers, in order.
  struct Uses {
    SmallVector<int, 2> reads, writes;
  };

  /// Bounds the work where joins nest, and move their innermost parts again at each level.
  static constexpr std::size_t most_moved = 64;

  Uses& uses_of(int buffer) { return groups_[program_.buffers[buffer].group]; }

  bool may_move(int temporary, int copy) {
    const int target = statements_[copy].target.buffer;
    const Uses &own = uses_of(temporary), &host = uses_of(target);
    if (own.writes.empty() || own.writes.back() > copy || &own == &host) return false;
    const auto fixes_its_layout = [&](int at) {
      return statements_[at].is<kind::Tuples>() || statements_[at].is<kind::Call>();
    };
    if (std::ranges::any_of(own.writes, fixes_its_layout)) return false;
    // The copy would be the epilogue of one reduction, or the store of one pointwise statement.
    const Statement& first = statements_[own.writes[0]];
    if (own.writes.size() == 1 && (first.reduces() || first.is_pointwise())) return false;
    // A check that fails must leave an argument as it was.
    if (program_.buffers[target].is_argument && checked_at_ > own.writes[0]) return false;
    const auto meanwhile = [&](const auto& places) {
      return std::ranges::subrange(std::ranges::lower_bound(places, own.writes[0]),
                                   std::ranges::lower_bound(places, copy));
    };
    const auto is_apart = [&](int at) {
      return write_apart(statements_[covers_[at]], statements_[copy]);
    };
    // Whoever reads the temporary after the copy must still find its values in the target.
    const bool lasts = own.reads.back() == copy || host.writes.back() == copy;
    return lasts && meanwhile(host.reads).empty() && meanwhile(host.writes).size() <= most_moved &&
           std::ranges::all_of(meanwhile(host.writes), is_apart);
  }

  /// False if some access to the temporary has no equal in the copy's target.
  bool try_to_move(int temporary, int at) {
    const Statement& copy = statements_[at];
    const Access& source = copy.formula[copy.value].access;
    Uses &own = uses_of(temporary), &host = uses_of(copy.target.buffer);
    const bool keeps_layout = same_elements(copy.space, source.in(copy.target.buffer), copy.target);
    if (!keeps_layout && own.reads.size() + own.writes.size() > most_moved) return false;
    if (!keeps_layout && stride_order(source) != stride_order(copy.target)) return false;

    std::vector<std::pair<Access*, Access>> changes;
    for (const auto* places : {&own.writes, &own.reads}) {
      for (const int place : *places) {
        for (Access* access : statements_[place].accesses()) {
          if (access->buffer != temporary || place == at) continue;
          changes.emplace_back(access, access->in(copy.target.buffer));
          if (keeps_layout) continue;
          const auto map = AxisMap::between(copy.space, source, statements_[place].space, *access);
          if (!map || access->index_stride != 0) return false;
          changes.back().second = (*map)(copy.target);
        }
      }
    }
    for (auto& [access, changed] : changes) *access = std::move(changed);
    for (const int place : own.writes) covers_[place] = at;
    for (const auto list : {&Uses::reads, &Uses::writes}) {
      auto& places = host.*list;
      const auto end = places.insert(places.end(), (own.*list).begin(), (own.*list).end());
      std::inplace_merge(places.begin(), end, places.end());
      places.erase(std::ranges::lower_bound(places, at));
    }
    return true;
  }

  Program& program_;
  std::vector<Statement>& statements_;
  std::vector<Uses> groups_;
  /// For each statement, itself, or the copy that would have stored all that it does.
  std::vector<int> covers_;
  int checked_at_ = -1;
};

}  // namespace

void build_in_place(Program& program) { InPlaceBuilder(program).run(); }

}  // namespace weft::detail
