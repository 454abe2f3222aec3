// A text's tokens, cut into batches of passages for training and for the test.
#pragma once
#include <weft/nn.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace samples {

/// It fills two inputs. That is all done on the host, so a GPU goes on with its last step
/// meanwhile.
class Passages {
 public:
  /// `path` is for errors.
  Passages(const std::string& path, const std::vector<int>& text, std::int64_t batch,
           std::int64_t context)
      : batch_(batch), batches_((std::ssize(text) - 1) / (batch * context)) {
    if (batches_ < 2) {
      throw weft::Error(fmt::format(
          "{}: has {} tokens, and needs {}: a batch of {}×{} to train on, and one for the test",
          path, text.size(), 2 * batch * context + 1, batch, context));
    }
    const weft::DeviceScope host(weft::Device::cpu());
    all_ = unfold(weft::Array<int>({text.size()}, text), 0, {.size = context + 1, .step = context});
    // Batches are all whole, so that one plan serves them.
    order_ = {(batches_ - test_batches()) * batch, batch};
    const weft::Shape shape(fmt::format("{},{}|", batch, context));
    tokens = weft::input<int>("tokens", shape);
    next = weft::input<int>("next", shape);
  }

  /// They are the end of the text.
  std::int64_t test_batches() const { return std::clamp<std::int64_t>(batches_ / 10, 1, 16); }

  /// It depends on the step alone, so a run that is resumed reads what it would have read.
  void set_for_step(std::int64_t step) {
    const weft::DeviceScope host(weft::Device::cpu());
    set(take(all_, 0, order_[step]));
  }

  void set_for_test(std::int64_t number) const {
    const weft::DeviceScope host(weft::Device::cpu());
    const std::int64_t first = (batches_ - 1 - number) * batch_;
    set(slice(all_, 0, {first, first + batch_}));
  }

  /// `next` has the token that follows each of `tokens`.
  weft::Tensor<int> tokens, next;

 private:
  void set(const weft::Array<int>& passages) const {
    tokens.set(slice(passages, 1, {0, -1}));
    next.set(slice(passages, 1, {1}));
  }

  std::int64_t batch_, batches_;
  weft::Array<int> all_;
  weft::nn::Batches order_{1, 1};
};

}  // namespace samples
