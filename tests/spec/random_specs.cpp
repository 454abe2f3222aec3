// Random specs of every form, held to a direct evaluation that shares no code with the library.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

constexpr int name_count = 5;
using Point = std::array<int, name_count>;

/// One axis of a side: its text, its extent, and its index as `start + Σ steps[name] *
/// point[name]`.
struct Item {
  std::string text;
  int extent = 1, start = 0;
  Point steps{};
};

struct Side {
  /// In memory order: batch, output, input.
  std::array<std::vector<Item>, 3> rows;

  template <class Text>
  std::string join(Text text) const {
    std::array<std::vector<std::string>, 3> parts;
    for (std::size_t row = 0; row < 3; ++row)
      std::ranges::transform(rows[row], std::back_inserter(parts[row]), text);
    return fmt::format("{}|{}->{}", fmt::join(parts[0], ","), fmt::join(parts[2], ","),
                       fmt::join(parts[1], ","));
  }
  std::string text() const {
    return join([](const Item& item) { return item.text; });
  }
  Shape shape() const {
    return Shape(join([](const Item& item) { return std::to_string(item.extent); }));
  }

  /// -1 outside a padded axis.
  int place(const Point& point) const {
    int flat = 0;
    for (const std::vector<Item>& row : rows) {
      for (const Item& item : row) {
        int index = item.start;
        for (int name = 0; name < name_count; ++name) index += item.steps[name] * point[name];
        if (index < 0 || index >= item.extent) return -1;
        flat = flat * item.extent + index;
      }
    }
    return flat;
  }
};

class Case {
 public:
  Case(int operand_count, int largest) {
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
    for (const Side& side : operands) texts.push_back(side.text());
    spec = fmt::format("{}=>{}", fmt::join(texts, ";"), result.text());
    // Without one of these marks, letters would be read one by one.
    if (spec.find_first_of(",*+^") == std::string::npos) std::erase(spec, ' ');
    for (const Side& side : operands)
      values.push_back(strided_copy(random_array(side.shape(), pick(0, 1 << 30))));
  }

  template <class Call>
  auto with_dims(Call call) const {
    return call(dim<"a">(extents_[0]), dim<"b">(extents_[1]), dim<"c">(extents_[2]),
                dim<"d">(extents_[3]), dim<"e">(extents_[4]));
  }

  Array<double> evaluate(bool is_tropical) const {
    std::vector<Doubles> flat;
    for (const Array<double>& value : values) flat.push_back(value.to_vector());
    Doubles out(result.shape().size(), is_tropical ? -inf : 0);
    Point point{};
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

  std::vector<Side> operands;
  Side result;
  std::string spec;
  std::vector<Array<double>> values;

 private:
  static char letter(int name) { return static_cast<char>('a' + name); }

  Item plain(int name) {
    Item item{std::string(1, letter(name)), extents_[name]};
    item.steps[name] = 1;
    used_[name] = true;
    return item;
  }

  Item draw_item(bool in_result) {
    const int o = pick(0, name_count - 1), k = (o + pick(1, name_count - 1)) % name_count,
              n = extents_[o];
    const int stride = pick(1, 3), dilation = pick(1, 2), span = dilation * (extents_[k] - 1) + 1;
    const int slack = in_result ? 0 : pick(0, stride - 1), kind = pick(0, 11);
    if (kind == 0) return {std::to_string(stride - 1), stride + slack, stride - 1};
    Item item = plain(o);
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

  Side draw_side(bool in_result) {
    Side side;
    for (int axes = pick(0, 3); axes > 0; --axes)
      side.rows[pick(0, 2)].push_back(draw_item(in_result));
    return side;
  }

  Point extents_{};
  std::array<bool, name_count> used_{};
};

template <class X>
auto contract_all(const Case& drawn, const std::vector<X>& x, bool is_tropical) {
  return drawn.with_dims([&](const auto&... dims) {
    if (is_tropical)
      return x.size() == 1 ? einmax(drawn.spec, x[0], dims...)
                           : tropical(drawn.spec, x[0], x[1], dims...);
    if (x.size() <= 2)
      return x.size() == 1 ? einsum(drawn.spec, x[0], dims...)
                           : einsum(drawn.spec, x[0], x[1], dims...);
    return x.size() == 3 ? einsum(drawn.spec, x[0], x[1], x[2], dims...)
                         : einsum(drawn.spec, x[0], x[1], x[2], x[3], dims...);
  });
}

}  // namespace

TEST_CASE("random specs on strided operands give what direct evaluation does, on both back ends") {
  for_all(600, [] {
    const bool is_tropical = pick(0, 3) == 0;
    const Case drawn(pick(1, is_tropical ? 2 : 4), 19);
    const Array<double> expected = drawn.evaluate(is_tropical);
    for (const Device device : {Device::cpu(), Device::reference()}) {
      const DeviceScope scope(device);
      demand(distance(contract_all(drawn, drawn.values, is_tropical), expected) < 1e-12,
             drawn.spec);
    }
    std::vector<Array<float>> singles;
    for (const Array<double>& value : drawn.values) singles.emplace_back(cast<float>(value));
    demand(distance(contract_all(drawn, singles, is_tropical), expected) < 1e-4,
           "in float: " + drawn.spec);
  });
}

TEST_CASE("the gradients of random specs agree with finite differences") {
  for_all(250, [] {
    const bool is_tropical = pick(0, 3) == 0;
    const Case drawn(pick(1, is_tropical ? 2 : 4), 3);
    std::vector<Tensor<double>> params;
    for (const Array<double>& value : drawn.values) params.push_back(param("p", value));
    // Cells that nothing writes hold -∞, which has no finite differences.
    demand(gradient_error(
               maximum(contract_all(drawn, params, is_tropical), -1e3 * !is_tropical - 9)) < 1e-5,
           drawn.spec);
  });
}

TEST_CASE(
    "concatenating random parts and slicing them out again is the identity, with its gradient") {
  for_all(60, [] {
    const int rows = pick(1, 5), left = pick(0, 4), right = pick(1, 20);
    const Tensor<double> a = param("a", random_array({rows, left}, 1)),
                         b = param("b", random_array({right, rows}, 2));
    const Tensor<double> joined = concat<"r,a;b,r=>r,a^1^b">(a, b);
    demand(distance(eval(einsum<"r,a^1^b=>b,r">(joined, dim<"a">(left))), b.value()) == 0,
           "the second part");
    demand(distance(eval(einsum<"r,a^b=>r,a">(joined, dim<"a">(left))), a.value()) == 0,
           "the first part");
    demand(eval(amax(abs(select(joined, 1, left)))).item() == 0, "the gap");
    demand(gradient_error(tanh(joined)) < 1e-6, "the gradient");
  });
}
