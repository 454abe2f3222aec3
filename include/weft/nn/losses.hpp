// Losses. Each is a mean over everything but the classes. Operands whose extents agree but for 1s
// are paired, whichever rows they are in; otherwise one may broadcast to the other's shape.
#pragma once
#include <weft/nn/activations.hpp>
#include <weft/nn/fitting.hpp>
#include <weft/nn/parameter_list.hpp>
#include <weft/nn/precise.hpp>
#include <weft/weft.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

namespace weft::detail {

template <class X, class Y>
auto error_of(std::string_view loss, const X& predicted, const Y& expected, Where line) {
  return difference(predicted, fitted(Fit::targets, loss, expected, predicted, line));
}

/// The cross entropy of each example, with an axis of 1 for its classes.
template <class X, class Classes>
auto surprisals(const X& logits, const Classes& classes, double smoothing) {
  const auto top = highest(logits, -1);
  auto chosen = erased(difference(gather(logits, -1, classes), top));
  // With none, a class whose logit is -∞ costs nothing.
  if (smoothing > 0) {
    chosen = erased((1 - smoothing) * chosen +
                    smoothing * mean(difference(logits, top), -1, Reduced::keep));
  }
  return log(sum(exp(difference(logits, top)), -1, Reduced::keep)) - chosen;
}

}  // namespace weft::detail

namespace weft::nn {

/// The last axis of `logits` is the classes, and `labels` has one class number for each of the
/// other indices. A label outside the classes throws.
template <Shaped X, Indices Labels>
auto cross_entropy(const X& logits, const Labels& labels,
                   detail::GivenWhere line = Where::current()) {
  const auto classes = detail::fitted(detail::Fit::labels, "cross_entropy", labels, logits, line);
  return mean(detail::surprisals(logits, classes, 0));
}

struct CrossEntropyOptions {
  /// Examples with this label are left out of the mean, which is 0 if all are.
  std::optional<std::int64_t> ignored{};
  /// The share of each target that is spread evenly over all classes.
  double smoothing = 0;
};

template <Shaped X, Indices Labels>
auto cross_entropy(const X& logits, const Labels& labels, const CrossEntropyOptions& options,
                   Where line = Where::current()) {
  using namespace detail;
  require_share("cross_entropy", "smoothing", options.smoothing, line);
  const auto classes =
      cast<std::int64_t>(fitted(Fit::labels, "cross_entropy", labels, logits, line));
  const auto counts =
      classes != options.ignored.value_or(0) || static_cast<int>(!options.ignored.has_value());
  // Selected, since what stands in the place of padding needn't be finite.
  const auto each =
      surprisals(where(counts, logits, 0), where(counts, classes, 0), options.smoothing);
  return sum(where(counts, each, 0)) / maximum(sum(counts), 1);
}

template <Shaped X, Shaped Y>
auto mean_squared_error(const X& predicted, const Y& expected, Where line = Where::current()) {
  const auto error = detail::error_of("mean_squared_error", predicted, expected, line);
  if constexpr (is_complex(decltype(error)::Tree::type)) {
    return mean(pow(real(error), 2) + pow(imag(error), 2));
  } else {
    return mean(pow(error, 2));
  }
}

template <Shaped X, Shaped Y>
auto mean_absolute_error(const X& predicted, const Y& expected, Where line = Where::current()) {
  return mean(abs(detail::error_of("mean_absolute_error", predicted, expected, line)));
}

/// Half the square of an error up to `threshold`, and linear beyond.
template <Shaped X, Shaped Y>
auto huber_loss(const X& predicted, const Y& expected, double threshold = 1,
                Where line = Where::current()) {
  const auto error = abs(detail::error_of("huber_loss", predicted, expected, line));
  // A comparison with the threshold itself would round both to a narrow type.
  return mean(
      where(error - threshold < 0, 0.5 * pow(error, 2), threshold * (error - 0.5 * threshold)));
}

/// Of `sigmoid(logits)` against probabilities, without overflow.
template <Shaped X, Shaped Y>
auto binary_cross_entropy(const X& logits, const Y& probabilities, Where line = Where::current()) {
  const auto p =
      detail::fitted(detail::Fit::targets, "binary_cross_entropy", probabilities, logits, line);
  const auto x = detail::with_fractions(logits);
  return mean(mul(maximum(x, 0), 1 - p) - mul(minimum(x, 0), p) + log1p(exp(-abs(x))));
}

}  // namespace weft::nn
