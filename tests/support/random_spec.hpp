// Random specs of every form, and a direct evaluation that shares no code with the library.
#pragma once
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "support/checks.hpp"

namespace checks {

inline constexpr int name_count = 5;
using SpecPoint = std::array<int, name_count>;

/// One axis of a side: its text, its extent, and its index as `start + Σ steps[name] *
/// point[name]`.
struct SpecItem {
  std::string text;
  int extent = 1, start = 0;
  SpecPoint steps{};
};

struct SpecSide {
  /// In memory order: batch, output, input.
  std::array<std::vector<SpecItem>, 3> rows;

  template <class Text>
  std::string join(Text text) const {
    std::array<std::vector<std::string>, 3> parts;
    for (std::size_t row = 0; row < 3; ++row)
      std::ranges::transform(rows[row], std::back_inserter(parts[row]), text);
    return fmt::format("{}|{}->{}", fmt::join(parts[0], ","), fmt::join(parts[2], ","),
                       fmt::join(parts[1], ","));
  }
  std::string text() const {
    return join([](const SpecItem& item) { return item.text; });
  }
  Shape shape() const {
    return Shape(join([](const SpecItem& item) { return std::to_string(item.extent); }));
  }

  /// -1 outside a padded axis.
  int place(const SpecPoint& point) const {
    int flat = 0;
    for (const std::vector<SpecItem>& row : rows) {
      for (const SpecItem& item : row) {
        int index = item.start;
        for (int name = 0; name < name_count; ++name) index += item.steps[name] * point[name];
        if (index < 0 || index >= item.extent) return -1;
        flat = flat * item.extent + index;
      }
    }
    return flat;
  }
};

class RandomSpec {
 public:
  RandomSpec(int operand_count, int largest) {
    for (int& extent : extents_)
      extent = pick(0, 9) == 0 ? pick(1, largest) : pick(1, std::min(largest, 4));
    for (int i = 0; i < operand_count; ++i) operands.push_back(draw_side(false));
    // A last axis for each name that nothing has used, so that every dim is legal.
    for (int name = 0; name < name_count; ++name) {
      if (!used_[name])
        operands[pick(0, operand_count - 1)].rows[pick(0, 2)].push_back(plain(name));
    }
    result = draw_side(true);
    std::vector<std::string> texts;
    for (const SpecSide& side : operands) texts.push_back(side.text());
    spec = fmt::format("{}=>{}", fmt::join(texts, ";"), result.text());
    // Without one of these marks, letters would be read one by one.
    if (spec.find_first_of(",*+^") == std::string::npos) std::erase(spec, ' ');
    for (const SpecSide& side : operands)
      values.push_back(strided_copy(random_array(side.shape(), pick(0, 1 << 30))));
  }

  template <class Call>
  auto with_dims(Call call) const {
    return call(weft::dim<"a">(extents_[0]), weft::dim<"b">(extents_[1]),
                weft::dim<"c">(extents_[2]), weft::dim<"d">(extents_[3]),
                weft::dim<"e">(extents_[4]));
  }

  Array<double> evaluate(bool is_tropical) const {
    std::vector<Doubles> flat;
    for (const Array<double>& value : values) flat.push_back(value.to_vector());
    Doubles out(result.shape().size(), is_tropical ? -inf : 0);
    SpecPoint point{};
    for (int name = 0; name < name_count;) {
      int target = result.place(point);
      double value = is_tropical ? 0 : 1;
      for (std::size_t i = 0; i < operands.size() && target >= 0; ++i) {
        const int place = operands[i].place(point);
        if (place < 0) target = -1;
        if (place >= 0) value = is_tropical ? value + flat[i][place] : value * flat[i][place];
      }
      if (target >= 0)
        out[target] = is_tropical ? std::max(out[target], value) : out[target] + value;
      for (name = 0; name < name_count && ++point[name] == extents_[name]; ++name) point[name] = 0;
    }
    return {result.shape(), out};
  }

  std::vector<SpecSide> operands;
  SpecSide result;
  std::string spec;
  std::vector<Array<double>> values;

 private:
  static char letter(int name) { return static_cast<char>('a' + name); }

  SpecItem plain(int name) {
    SpecItem item{std::string(1, letter(name)), extents_[name]};
    item.steps[name] = 1;
    used_[name] = true;
    return item;
  }

  SpecItem draw_item(bool in_result) {
    const int o = pick(0, name_count - 1), k = (o + pick(1, name_count - 1)) % name_count,
              n = extents_[o];
    const int stride = pick(1, 3), dilation = pick(1, 2), span = dilation * (extents_[k] - 1) + 1;
    const int slack = in_result ? 0 : pick(0, stride - 1), kind = pick(0, 11);
    if (kind == 0) return {std::to_string(stride - 1), stride + slack, stride - 1};
    SpecItem item = plain(o);
    const auto pair_with_k = [&](std::string text, int extent, int start, int o_step, int k_step) {
      item = {std::move(text), extent, start};
      item.steps[o] = o_step;
      item.steps[k] = k_step;
      used_[k] = true;
    };
    if (kind == 1)
      pair_with_k(fmt::format("({},{})", letter(o), letter(k)), n * extents_[k], 0, extents_[k], 1);
    if (kind == 2)
      pair_with_k(fmt::format("{}*{}<+{}*{}", stride, letter(o), dilation, letter(k)),
                  stride * (n - 1) + span + slack, 0, stride, dilation);
    if (kind == 3)
      pair_with_k(fmt::format("{}*{}=+{}*{}", stride, letter(o), dilation, letter(k)),
                  stride * n - slack, -((span - 1) / 2), stride, dilation);
    if (kind == 4) {
      item.start = pick(0, stride - 1);
      item.text = fmt::format("{}*{}+{}", stride, letter(o), item.start);
      item.extent = in_result ? stride * n : stride * (n - 1) + item.start + 1 + slack;
      item.steps[o] = stride;
    }
    return item;
  }

  SpecSide draw_side(bool in_result) {
    SpecSide side;
    for (int axes = pick(0, 3); axes > 0; --axes)
      side.rows[pick(0, 2)].push_back(draw_item(in_result));
    return side;
  }

  SpecPoint extents_{};
  std::array<bool, name_count> used_{};
};

template <class X>
auto contract_all(const RandomSpec& drawn, const std::vector<X>& x, bool is_tropical) {
  return drawn.with_dims([&](const auto&... dims) {
    if (is_tropical)
      return x.size() == 1 ? weft::einmax(drawn.spec, x[0], dims...)
                           : weft::tropical(drawn.spec, x[0], x[1], dims...);
    if (x.size() <= 2)
      return x.size() == 1 ? weft::einsum(drawn.spec, x[0], dims...)
                           : weft::einsum(drawn.spec, x[0], x[1], dims...);
    return x.size() == 3 ? weft::einsum(drawn.spec, x[0], x[1], x[2], dims...)
                         : weft::einsum(drawn.spec, x[0], x[1], x[2], x[3], dims...);
  });
}

}  // namespace checks
