// Losses. Each is a mean over everything but the classes.
#pragma once
#include <weft/weft.hpp>

#include <source_location>

namespace weft::nn {

/// The last axis of `logits` is the classes, and `labels` has one class number for each of the
/// other indices. A label outside the classes throws.
template <Shaped X, Indices Labels>
auto cross_entropy(const X& logits, const Labels& labels,
                   std::source_location where = std::source_location::current()) {
  // As lists, so that it doesn't matter which rows the labels have their axes in.
  const Shape list{-1};
  const auto surprise = reshape(logsumexp(logits, -1), list, where) -
                        reshape(gather(logits, -1, labels), list, where);
  return mean(surprise);
}

template <Shaped X, Shaped Y>
auto mean_squared_error(const X& predicted, const Y& expected) {
  return mean(pow(predicted - expected, 2));
}

template <Shaped X, Shaped Y>
auto mean_absolute_error(const X& predicted, const Y& expected) {
  return mean(abs(predicted - expected));
}

/// Half the square of an error up to `threshold`, and linear beyond.
template <Shaped X, Shaped Y>
auto huber_loss(const X& predicted, const Y& expected, double threshold = 1) {
  const auto error = abs(predicted - expected);
  return mean(where(error < threshold, 0.5 * pow(error, 2), threshold * (error - 0.5 * threshold)));
}

/// Of `sigmoid(logits)` against probabilities, without overflow.
template <Shaped X, Shaped Y>
auto binary_cross_entropy(const X& logits, const Y& probabilities) {
  return mean(maximum(logits, 0) - mul(logits, probabilities) + log1p(exp(-abs(logits))));
}

}  // namespace weft::nn
