// Turns an axis's own index into a load from a table of 0, 1, 2… A mask then compares floats, which
// is several times faster.
#include "dsl/plan/passes.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace weft::detail {
namespace {

/// Sums of 16 such numbers are exact in a float.
constexpr std::int64_t longest_table = 1 << 20;
constexpr int most_terms = 16;

bool is_comparison(const Step& step) {
  return is_ordering(step) || step.is<ops::Equal>() || step.is<ops::NotEqual>();
}

class Tabulator {
 public:
  explicit Tabulator(Plan& plan) : plan_(plan) {}

  /// Does whole-number arithmetic on indices in the real type that its result is cast to.
  void compare_as_reals(const Space& space, Formula& formula, std::span<int* const> roots) {
    std::vector<int> terms = count_terms(space, formula);
    const auto is_wanted = [&](const Step& step) {
      return step.kind == Step::cast && (step.stored == Type::f32 || step.stored == Type::f64) &&
             terms[step.operands[0]] <= most_terms;
    };
    if (std::ranges::none_of(formula.steps, is_wanted)) return;
    Formula changed;
    std::vector<int> copies;
    for (Step step : formula.steps) {
      if (is_wanted(step)) {
        copies.push_back(
            as_real({space, formula, terms, copies}, step.operands[0], step.type, changed));
        continue;
      }
      for (int& operand : step.operands) operand = operand == no_step ? no_step : copies[operand];
      copies.push_back(changed.size());
      changed.steps.push_back(std::move(step));
    }
    for (int* root : roots) *root = *root == no_step ? no_step : copies[*root];
    formula = std::move(changed);
  }

  void fill_tables() {
    for (const auto& [type, buffer] : tables_) {
      const std::int64_t size = plan_.buffers[buffer].size;
      Storage& table = *plan_.own_arguments[buffer].storage;
      table.reserve(size);
      const auto fill = [&]<class T>(T zero) {
        std::iota(static_cast<T*>(table.memory.base), static_cast<T*>(table.memory.base) + size,
                  zero);
      };
      type == Type::f32 ? fill(0.0F) : fill(0.0);
    }
  }

 private:
  /// For each step, how many indices and constants it is made of; more than `most_terms` if it is
  /// made of anything else.
  static std::vector<int> count_terms(const Space& space, const Formula& formula) {
    std::vector<int> terms;
    for (const Step& step : formula.steps) {
      int count = 0;
      for (const int operand : step.operands) count += operand == no_step ? 0 : terms[operand];
      bool suits = step.is<ops::Add>() || step.is<ops::Sub>() || step.is<ops::And>() ||
                   step.is<ops::Or>() || is_comparison(step) ||
                   (step.kind == Step::cast && is_exact_cast(formula, step));
      if (step.kind == Step::index) {
        // A table pays only if it is read many times.
        const auto [lowest, highest] = reach(space, step.access);
        suits = lowest >= 0 && highest < longest_table &&
                16.0 * static_cast<double>(highest) <= point_count(space);
      } else if (step.kind == Step::constant && is_whole(step.type)) {
        const double value = convert_cell(step.type, Type::f64, step.value).as<double>();
        suits = std::abs(value) <= longest_table;
      }
      const bool is_signed = step.type == Type::i32 || step.type == Type::i64;
      // Rounding a number that is data can't move it past a small one.
      if (is_comparison(step) &&
          std::min(terms[step.operands[0]], terms[step.operands[1]]) < most_terms)
        count = std::min(terms[step.operands[0]], terms[step.operands[1]]) + 1;
      terms.push_back(suits && is_signed ? std::clamp(count, 1, most_terms + 1) : most_terms + 1);
    }
    return terms;
  }

  struct Source {
    const Space& space;
    const Formula& formula;
    /// For each step: what `count_terms` gives, and its place in the new formula.
    const std::vector<int>&terms, &copies;
  };

  int as_real(const Source& from, int at, Type type, Formula& to) {
    const Step& step = from.formula[at];
    if (from.terms[at] > most_terms) return to.cast(from.copies[at], type);
    if (step.kind == Step::index) return to.load(in_table(from.space, step.access, type), type);
    if (step.kind == Step::constant)
      return to.constant(convert_cell(step.type, type, step.value), type);
    const int first = as_real(from, step.operands[0], type, to);
    if (step.kind == Step::cast) return first;
    return to.apply(*step.op, std::array{first, as_real(from, step.operands[1], type, to)});
  }

  Access in_table(const Space& space, Access access, Type type) {
    if (!tables_.contains(type))
      tables_[type] = plan_.add_own_buffer(make_ref<Storage>(type, 0), 0);
    access.buffer = tables_[type];
    plan_.buffers[access.buffer].counts_up = true;
    std::int64_t& size = plan_.buffers[access.buffer].size;
    size = std::max(size, reach(space, access).second + 1);
    return access;
  }

  Plan& plan_;
  std::map<Type, int> tables_;
};

bool has_indices(const Formula& formula) {
  return std::ranges::count(formula.steps, Step::index, &Step::kind) > 0;
}

}  // namespace

void tabulate_indices(Plan& plan) {
  Tabulator tabulator(plan);
  for (Kernel& kernel : plan.kernels) {
    if (kernel.head && has_indices(kernel.head->formula)) {
      Write& head = *kernel.head;
      const SmallVector<int*, 2> roots = head.roots();
      tabulator.compare_as_reals(kernel.space, head.formula, {roots.data(), roots.size()});
      head.prune();
      head.classify(kernel.space);
    }
    if (!has_indices(kernel.formula)) continue;
    std::vector<int*> roots;
    for (Store& store : kernel.stores) roots.push_back(&store.value);
    tabulator.compare_as_reals(kernel.store_space(), kernel.formula, roots);
    kernel.prune();
  }
  tabulator.fill_tables();
}

}  // namespace weft::detail
