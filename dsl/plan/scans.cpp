// For a machine that runs no scans: folds neighbours, scans those, and fills in between. The work
// is linear, and the error grows like log n.
//
//   v1[i] =:+ a0[i] up to i    ->    v2[p] =: a0[2*p] + a0[2*p+1];  v1[2*p+1] =:+ v2[p] up to p;
//                                    v1[0] =: a0[0];  v1[2*p+2] =: v1[2*p+1] + a0[2*p+2]
#include "dsl/plan/passes.hpp"
#include "dsl/plan/rewriting.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

class ScanUnroller {
 public:
  ScanUnroller(Program& program, const Statement& scan)
      : program_(program),
        scan_(scan),
        axis_(scan.as<kind::Scan>()->axis()),
        type_(scan.formula[scan.value].type) {}

  void unroll() {
    const std::int64_t count = scan_.space[axis_].extent;
    const Access terms = temporary(count);
    Statement& first = program_.statements.emplace_back(scan_);
    first.target = terms;
    first.kind = kind::Map();
    fill_in(scan_.target, terms, count);
  }

 private:
  Space space_of(std::int64_t count) const {
    Space space = scan_.space;
    space[axis_].extent = count;
    return space;
  }

  Access temporary(std::int64_t count) {
    const Space space = space_of(count);
    const int buffer =
        add_buffer(program_.buffers, {.type = type_, .size = footprint(space, scan_.target)});
    return packed_like(space, scan_.target, buffer);
  }

  Access every_other(Access access, std::int64_t first) const {
    access.resample(axis_, first, 2);
    return access;
  }

  /// The fold of one or two operands.
  void store(std::int64_t count, const Access& target, std::initializer_list<Access> operands) {
    if (count == 0) return;
    Statement map = map_before(scan_, space_of(count), target);
    for (const Access& operand : operands) {
      const int term = map.formula.load(operand, type_);
      map.value = map.value == no_step ? term
                                       : map.formula.apply(*scan_.as<kind::Scan>()->fold,
                                                           std::array{map.value, term});
    }
    program_.statements.push_back(std::move(map));
  }

  void fill_in(const Access& result, const Access& terms, std::int64_t count) {
    store(1, result, {terms});
    if (count == 1) return;
    const std::int64_t half = count / 2;
    const Access pairs = temporary(half), odd = temporary(half);
    store(half, pairs, {every_other(terms, 0), every_other(terms, 1)});
    fill_in(odd, pairs, half);
    store(half, every_other(result, 1), {odd});
    store((count - 1) / 2, every_other(result, 2), {odd, every_other(terms, 2)});
  }

  Program& program_;
  const Statement& scan_;
  std::size_t axis_;
  Type type_;
};

}  // namespace

void unroll_scans(Program& program) {
  const auto is_scan = [](const Statement& statement) { return statement.is<kind::Scan>(); };
  rewrite_statements(program, is_scan, [&](const Statement& scan, bool /*found*/) {
    ScanUnroller(program, scan).unroll();
  });
}

}  // namespace weft::detail
