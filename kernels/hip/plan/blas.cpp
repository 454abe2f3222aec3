#include "kernels/hip/plan/blas.hpp"
#include "kernels/hip/plan/epilogues.hpp"
#include "kernels/hip/plan/methods.hpp"

#include <algorithm>

namespace weft::detail::hip {
namespace {

// These are estimates from the GPUs' published rates, and none has been measured.
/// A smaller product takes about as long as a launch, so its fused epilogue counts for more.
constexpr std::int64_t least_side = 128;
constexpr double least_terms = 1 << 26;
/// The products that an element must take part in, if it is to pass through memory once more.
constexpr std::int64_t least_terms_for_a_pass = 512;

/// How far an access moves for each step of one number that runs through these axes, if evenly.
std::optional<std::int64_t> flat_stride(const Space& space, const Access& access,
                                        const AxisList& axes) {
  for (std::size_t at = 1; at < axes.size(); ++at) {
    if (access.strides[axes[at - 1]] != access.strides[axes[at]] * space[axes[at]].extent)
      return std::nullopt;
  }
  return axes.empty() ? 0 : access.strides[axes.back()];
}

class Delegate {
 public:
  Delegate(const Task& task, ProductTiles tiles, Plan& plan)
      : task_(task),
        space_(task.kernel.space),
        head_(*task.kernel.head),
        tiles_(std::move(tiles)),
        buffers_(plan.buffers),
        has_checks_(plan.has_checks()),
        wide_(head_.formula[head_.value].type),
        operands_(tiles_.matrix_type != Type::none ? tiles_.matrix_type : wide_) {}

  bool is_large_and_plain() const {
    const auto [least, most] =
        std::minmax({count(tiles_.rows.axes), count(tiles_.columns.axes), count(tiles_.depth)});
    return head_.as<kind::Product>()->semiring == Semiring::plus_times &&
           (wide_ == Type::f32 || wide_ == Type::f64) && head_.bounds.empty() &&
           !has_lengths(space_) && point_count(space_) >= least_terms && least >= least_side &&
           std::max(most, count(tiles_.batch)) <= INT32_MAX;
  }

  std::vector<Task> run(const Blas& blas) {
    const std::optional<Access> a = operand(tiles_.columns, tiles_.rows),
                                b = operand(tiles_.rows, tiles_.columns);
    if (!a || !b) return {};
    a_ = *a;
    b_ = *b;
    sums_ = add_matrix(wide_, tiles_.columns.axes, tiles_.rows.axes);
    Epilogue epilogue = epilogue_of(task_, sums_);
    const auto is_bias = [&](const Access& access) {
      return flat_stride(space_, access, tiles_.columns.axes) == 1 &&
             footprint(space_, access) == count(tiles_.columns.axes) &&
             is_aligned(access.offset, buffers_[access.buffer].type);
    };
    for (const Ending& ending : endings_of(epilogue, task_, operands_, is_bias)) {
      const std::size_t known_buffers = buffers_.size();
      if (end_at(epilogue, ending, blas)) return std::move(tasks_);
      buffers_.resize(known_buffers);
    }
    return {};
  }

 private:
  std::int64_t count(const AxisList& axes) const { return count_of(space_, axes); }
  static bool is_aligned(std::int64_t elements, Type type) {
    return elements * size_of(type) % vector_bytes == 0;
  }

  /// With `down` along its columns and `across` along its rows, unless it is transposed.
  std::optional<BlasProduct::Matrix> matrix_of(const Access& access, const AxisList& down,
                                               const AxisList& across) const {
    const bool is_transposed = flat_stride(space_, access, down) != 1;
    const AxisList &dense = is_transposed ? across : down, &other = is_transposed ? down : across;
    const std::int64_t leading = flat_stride(space_, access, other).value_or(-1),
                       batch = flat_stride(space_, access, tiles_.batch).value_or(-1);
    if (flat_stride(space_, access, dense) != 1 || leading < count(dense) || leading > INT32_MAX ||
        batch < 0 || !is_aligned(access.offset | leading | batch, buffers_[access.buffer].type))
      return std::nullopt;
    return BlasProduct::Matrix{access, is_transposed, leading, batch};
  }

  /// A temporary whose lines along `dense` are aligned.
  Access add_matrix(Type type, const AxisList& dense, const AxisList& other) {
    Access access{.strides = Strides(space_.size(), 0)};
    std::int64_t size = 1;
    for (const AxisList* axes : {&dense, &other, &std::as_const(tiles_.batch)}) {
      for (auto axis = axes->rbegin(); axis != axes->rend(); ++axis)
        access.strides[*axis] = std::exchange(size, size * space_[*axis].extent);
      size = round_up(size, vector_bytes / size_of(type));
    }
    access.buffer = add_buffer(buffers_, {.type = type, .size = size, .reason = Reason::reduced});
    return access;
  }

  void add_pointwise(const Space& space, Formula formula, std::vector<Store> stores) {
    Kernel kernel = pointwise_kernel(space, std::move(formula), std::move(stores));
    kernel.prune();
    kernel.origins = task_.kernel.origins;
    tasks_.push_back({std::move(kernel), task_.position});
  }

  /// The factor itself if it is a matrix, or else a copy that is.
  std::optional<Access> operand(const ProductTiles::Side& side, const ProductTiles::Side& other) {
    const Step& step = head_.formula[side.step];
    if (step.is_plain_load() && step.stored == operands_ &&
        matrix_of(step.access, side.axes, tiles_.depth))
      return step.access;
    if (count(other.axes) < least_terms_for_a_pass) return std::nullopt;
    Access copy = is_unit_along(largest_load(space_, head_.formula, side.step), side.axes)
                      ? add_matrix(operands_, side.axes, tiles_.depth)
                      : add_matrix(operands_, tiles_.depth, side.axes);
    buffers_[copy.buffer].reason = Reason::product_operand;
    add_pointwise(moving_space(space_, copy), head_.formula, {{copy, side.step}});
    return copy;
  }

  /// Whether the library can write the store's target in place of a temporary.
  bool can_write(const Store& store, const Epilogue& rest, const Ending& ending) const {
    const Buffer& buffer = buffers_[store.target.buffer];
    const auto shares = [&](const Access& other) {
      return other.buffer != no_buffer && buffers_[other.buffer].group == buffer.group;
    };
    const auto matrix = matrix_of(store.target, tiles_.columns.axes, tiles_.rows.axes);
    return store.value == rest.sums && buffer.type == ending.type && matrix &&
           !matrix->is_transposed && !(has_checks_ && is_kept(buffer)) && !shares(a_) &&
           !shares(b_) && !shares(ending.bias.value_or(Access())) &&
           std::ranges::none_of(rest.formula.steps, shares, &Step::access) &&
           std::ranges::count_if(rest.stores, shares, &Store::target) == 1;
  }

  bool end_at(const Epilogue& epilogue, const Ending& ending, const Blas& blas) {
    Access result = add_matrix(ending.type, tiles_.columns.axes, tiles_.rows.axes);
    std::optional<Epilogue> rest = rest_of(epilogue, ending, result, buffers_);
    if (!rest) return false;
    const auto direct = std::ranges::find_if(
        rest->stores, [&](const Store& store) { return can_write(store, *rest, ending); });
    if (direct != rest->stores.end()) {
      result = rest->formula.steps[rest->sums].access = direct->target;
      rest->stores.erase(direct);
    }
    if (!rest->stores.empty() && count(tiles_.depth) < least_terms_for_a_pass) return false;

    const AxisList &m = tiles_.columns.axes, &n = tiles_.rows.axes, &k = tiles_.depth;
    std::shared_ptr<BlasCall> call =
        blas({count(m), count(n), count(k), count(tiles_.batch), operands_, ending.type,
              tiles_.matrix_type == Type::f32, *matrix_of(a_, m, k), *matrix_of(b_, k, n),
              *matrix_of(result, m, n), ending.bias, ending.activation});
    if (call == nullptr) return false;
    tasks_.push_back({kernel_of_call(epilogue.formula, {result, ending.step}), task_.position});
    tasks_.back().call = std::move(call);
    if (!rest->stores.empty())
      add_pointwise(task_.kernel.store_space(), std::move(rest->formula), std::move(rest->stores));
    return true;
  }

  /// What the call does, for those who read a plan.
  Kernel kernel_of_call(Formula epilogue, const Store& store) const {
    Kernel kernel{space_, Write(), std::move(epilogue), {store}, task_.kernel.origins};
    Write& head = *kernel.head;
    Formula& formula = head.formula;
    head.value =
        formula.apply<ops::Mul>({formula.load(b_, operands_), formula.load(a_, operands_)});
    head.target = sums_;
    head.fold_by(op_of<ops::Add>(), true);
    head.classify(space_);
    kernel.prune();
    return kernel;
  }

  const Task& task_;
  const Space& space_;
  const Write& head_;
  ProductTiles tiles_;
  std::vector<Buffer>& buffers_;
  bool has_checks_;
  Type wide_, operands_;
  /// The columns' operand, the rows', and the sums, which are never stored.
  Access a_, b_, sums_;
  std::vector<Task> tasks_;
};

}  // namespace

std::vector<Task> through_blas(const Task& task, Plan& plan, const Blas& blas) {
  if (!blas || method_of(task) != Method::contraction) return {};
  const std::size_t known_buffers = plan.buffers.size();
  Delegate delegate(task, *tiles_for(task), plan);
  std::vector<Task> tasks =
      delegate.is_large_and_plain() ? delegate.run(blas) : std::vector<Task>();
  if (tasks.empty()) plan.buffers.resize(known_buffers);
  return tasks;
}

}  // namespace weft::detail::hip
