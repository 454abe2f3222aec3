// Lays out scores, and what follows from them, so that a softmax runs along their finest axes. Only
// then is a block of rows one piece of them.
//
//   s[t,i] =:+ k[t,d] * q[i,d];  m[i] =:@^ s[t,i]    ->    s[i,t] =:+ …;  m[i] =:@^ s[i,t]
#include "dsl/ir/product.hpp"
#include "dsl/plan/passes.hpp"

#include <algorithm>
#include <set>

namespace weft::detail {
namespace {

/// An axis of the scores, as a digit of an element's number.
struct Digit {
  enum class Side : std::uint8_t { batch, m, n } side;
  std::int64_t extent, stride, new_stride = 0;
};

class ScoreLayout {
 public:
  explicit ScoreLayout(Program& program)
      : program_(program), users_(program.buffers.size()), is_seen_(program.buffers.size()) {
    for (Statement& statement : program.statements) {
      for (const Access* access : statement.accesses()) {
        if (access->buffer == no_buffer) continue;
        auto& users = users_[access->buffer];
        if (users.empty() || users.back() != &statement) users.push_back(&statement);
      }
    }
  }

  void lay_out(const Statement& product) {
    find_digits(product);
    const std::vector<int> family = family_of(product.target.buffer);
    const std::optional<Digit::Side> columns = softmax_side(family);
    if (!columns || digits_[0].side == *columns) return;
    std::ranges::stable_sort(digits_, {}, [&](const Digit& digit) {
      return digit.side == *columns ? 0 : digit.side != Digit::Side::batch ? 1 : 2;
    });
    for (std::int64_t stride = 1; Digit & digit : digits_)
      digit.new_stride = std::exchange(stride, stride * digit.extent);
    for (const int buffer : family) {
      all_accesses(buffer, [&](const Space& space, Access& access) {
        for (std::size_t axis = 0; axis < space.size(); ++axis) {
          const Digit* const digit = digit_of(space, access, axis);
          access.strides[axis] = digit != nullptr ? digit->new_stride : 0;
        }
        return true;
      });
    }
  }

 private:
  /// The finest comes first.
  void find_digits(const Statement& product) {
    const ProductAxes axes(product.space, product);
    digits_.clear();
    for (const auto& [side, list] : {std::pair(Digit::Side::batch, &axes.batch),
                                     {Digit::Side::m, &axes.m},
                                     {Digit::Side::n, &axes.n}}) {
      for (const int axis : *list)
        digits_.push_back({side, product.space[axis].extent, product.target.strides[axis]});
    }
    std::ranges::sort(digits_, {}, &Digit::stride);
    size_ = footprint(product.space, product.target);
  }

  const Digit* digit_of(const Space& space, const Access& access, std::size_t axis) const {
    const auto found = std::ranges::find(digits_, access.strides[axis], &Digit::stride);
    return found != digits_.end() && space[axis].extent <= found->extent ? &*found : nullptr;
  }

  template <class Visit>
  bool all_accesses(int buffer, Visit visit) const {
    return std::ranges::all_of(users_[buffer], [&](Statement* user) {
      return std::ranges::all_of(user->accesses(), [&](Access* access) {
        return access->buffer != buffer || visit(user->space, *access);
      });
    });
  }

  bool can_move(int buffer) const {
    const auto walks_digits = [&](const Space& space, const Access& access) {
      for (std::size_t axis = 0; axis < space.size(); ++axis) {
        const bool moves = access.strides[axis] != 0 && space[axis].extent > 1;
        if (moves && digit_of(space, access, axis) == nullptr) return false;
      }
      return access.offset == 0 && access.index_stride == 0 && !may_collide(space, access);
    };
    const Buffer& own = program_.buffers[buffer];
    return !own.is_argument && own.size == size_ && all_accesses(buffer, walks_digits);
  }

  /// The temporaries that statements link with the scores. None, if one of them writes as much to
  /// an argument, which gains nothing from another layout.
  std::vector<int> family_of(int scores) {
    std::vector<int> family;
    const auto consider = [&](int buffer) {
      if (buffer == no_buffer || is_seen_[buffer] || !can_move(buffer)) return;
      is_seen_[buffer] = true;
      family.push_back(buffer);
    };
    consider(scores);
    for (std::size_t at = 0; at < family.size(); ++at) {
      for (const Statement* user : users_[family[at]]) {
        const Access& target = user->target;
        if (target.buffer != no_buffer && program_.buffers[target.buffer].is_argument &&
            footprint(user->space, target) == size_)
          return {};
        for (const Access* access : user->accesses()) consider(access->buffer);
      }
    }
    return family;
  }

  /// The side that the first maximum among them runs along, if it keeps the other.
  std::optional<Digit::Side> softmax_side(const std::vector<int>& family) const {
    for (const int buffer : family) {
      for (const Statement* fold : users_[buffer]) {
        if (!fold->is<kind::Reduce>() || fold->fold() != op_of<ops::Max>()) continue;
        const Step& read = fold->formula[fold->value];
        if (read.access.buffer != buffer) continue;
        std::set<Digit::Side> sides;
        for (std::size_t axis = 0; axis < fold->space.size(); ++axis) {
          const Digit* const digit = digit_of(fold->space, read.access, axis);
          if (digit != nullptr && fold->target.strides[axis] == 0) sides.insert(digit->side);
        }
        if (sides.size() == 1 && !sides.contains(Digit::Side::batch)) return *sides.begin();
      }
    }
    return std::nullopt;
  }

  Program& program_;
  std::vector<SmallVector<Statement*, 3>> users_;
  std::vector<bool> is_seen_;
  std::vector<Digit> digits_;
  std::int64_t size_ = 0;
};

}  // namespace

void lay_out_scores(Program& program) {
  std::optional<ScoreLayout> layout;
  for (const Statement& statement : program.statements) {
    if (!is_quadratic(statement.space, statement, program.buffers)) continue;
    if (!layout) layout.emplace(program);
    layout->lay_out(statement);
  }
}

}  // namespace weft::detail
