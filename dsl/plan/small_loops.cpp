// Writes out the body of a loop on tiny values, element by element, as one formula of one point. A
// kernel for each statement would spend far longer starting than computing.
//
//   v1[i] =: a0[i] * 2  for i<2;  a0[0] =:+ v1[i]    ->    a0[0] =: a0[0] * 2 + a0[1] * 2
#include "dsl/plan/passes.hpp"

#include <algorithm>
#include <map>

namespace weft::detail {
namespace {

/// Starting a kernel takes about as long as 30 scalar ops, and most do the work of two statements.
constexpr double most_mean_points = 16;

bool can_be_written_out(const Statement& statement, const Program& program) {
  const auto is_plain = [&](int buffer) {
    const Type type = program.buffers[buffer].type;
    return type == compute_type(type) && size_of(type) <= 8;
  };
  const auto suits = [&](const Step& step) {
    return step.kind != Step::load || (step.is_plain_load() && is_plain(step.access.buffer));
  };
  return (statement.is<kind::Map>() || statement.is<kind::Reduce>() ||
          statement.is<kind::Product>() || statement.is<kind::Windows>()) &&
         statement.bounds.empty() && !has_lengths(statement.space) &&
         is_plain(statement.target.buffer) && std::ranges::all_of(statement.formula.steps, suits);
}

class BodyWriter {
 public:
  explicit BodyWriter(const Program& body) : buffers_(body.buffers) {
    for (const Statement& statement : body.statements) write_out(statement);
  }

  Kernel kernel() && {
    std::vector<Store> stores;
    for (const auto& [element, value] : written_) {
      if (buffers_[element.first].is_argument)
        stores.push_back({{element.first, element.second}, value});
    }
    Kernel kernel = pointwise_kernel({}, std::move(formula_), std::move(stores));
    kernel.prune();
    return kernel;
  }

 private:
  /// A buffer, and a place in it.
  using Element = std::pair<int, std::int64_t>;

  int value_of(const Element& element) {
    const auto known = written_.find(element);
    if (known != written_.end()) return known->second;
    return formula_.load({element.first, element.second}, buffers_[element.first].type);
  }

  void write_out(const Statement& statement) {
    std::map<Element, int> results;
    Strides point(statement.space.size(), 0);
    std::vector<std::int64_t> extents;
    for (const SpaceAxis& axis : statement.space) extents.push_back(axis.extent);
    const auto copy_access = [&](const Step& step) {
      const std::int64_t place = step.access.at(point.data());
      return step.kind == Step::index ? formula_.number(place, Type::i64)
                                      : value_of({step.access.buffer, place});
    };
    for (auto left = static_cast<std::int64_t>(point_count(statement.space)); left > 0; --left) {
      const Element target{statement.target.buffer, statement.target.at(point.data())};
      const int value = FormulaCopy(statement.formula, formula_, copy_access)(statement.value);
      const auto [result, is_first] = results.emplace(target, value);
      if (statement.fold() != nullptr && !(is_first && statement.clears())) {
        const int held = is_first ? value_of(target) : result->second;
        result->second = formula_.apply(*statement.fold(), std::array{held, value});
      }
      advance(point.data(), extents);
    }
    for (const auto& [element, value] : results) written_[element] = value;
  }

  const std::vector<Buffer>& buffers_;
  Formula formula_;
  std::map<Element, int> written_;
};

}  // namespace

std::optional<Plan> as_one_formula(const Program& body) {
  double points = 0;
  for (const Statement& statement : body.statements) {
    if (!can_be_written_out(statement, body)) return std::nullopt;
    points += point_count(statement.space);
  }
  if (points > most_mean_points * static_cast<double>(body.statements.size())) return std::nullopt;
  Plan plan;
  plan.buffers = body.buffers;
  Kernel& kernel = plan.kernels.emplace_back(BodyWriter(body).kernel());
  for (const Statement& statement : body.statements)
    kernel.origins.insert(kernel.origins.end(), statement.origins.begin(), statement.origins.end());
  plan.is_fused = plan.is_unrolled = true;
  return plan;
}

}  // namespace weft::detail
