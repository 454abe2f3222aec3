// The ways that the CPU reduces, against the reference.
#include <weft/nn.hpp>

#include "support/exact.hpp"

using namespace weft;
using namespace checks;

TEST_CASE_TEMPLATE("narrow types are folded where they lie", T, std::uint8_t, std::int8_t,
                   std::int16_t, std::uint16_t, f16, bf16) {
  for_all(16, [] {
    const int columns = pick(0, 3) == 0 ? pick(16380, 16400) : pick(120, 1200);
    const Tensor<T> x = exact_constant<T>({pick(1, 11), columns});
    // The rarest value is the extreme.
    x.set(Array<T>(where(axis_index(x.value(), 1) == pick(0, columns - 1), T(100), x.value())));
    demand_as_reference(amax(x, 1));
    demand_as_reference(amin(constant(Array<T>(T(100) - x.value())), 1));
    demand_as_reference(amin(x, 1));
    demand_as_reference(amax(x, 0));
    demand_as_reference(cast<double>(sum(x, 1)));
    demand_as_reference(cast<double>(sum(x, 0)));
  });
}

TEST_CASE_TEMPLATE("a narrow matrix meets a few vectors without a copy", T, f16, bf16, qi8) {
  for_all(8, [] {
    const int rows = pick(8, 90), columns = pick(64, 140), few = pick(1, 4);
    const Array<float> values = whole_numbers<float>({rows, columns});
    const Tensor<T> matrix = [&] {
      if constexpr (std::is_same_v<T, qi8>) {
        return constant(quantise<qi8>(values, {0.5, 3}));
      } else {
        return constant(cast<T>(values));
      }
    }();
    const std::string listings =
        demand_as_reference(einsum<"ij,vj->vi">(matrix, exact_constant<float>({few, columns}))) +
        demand_as_reference(einsum<"ij,vi->vj">(matrix, exact_constant<float>({few, rows})));
    // Each is one kernel, so neither has a copy before it.
    demand(!mentions(listings, "kernels") && !mentions(listings, "tiles, blocks"), listings);
  });
}

TEST_CASE_TEMPLATE("sums of products and of distances are exact along either axis and both", T,
                   float, double) {
  for_all(12, [] {
    const Shape shape{pick(1, 300), pick(1, 150)};
    const Shape others[] = {shape, {shape[0], 1}, {1, shape[1]}};
    const Tensor<T> a = exact_constant<T>(shape), b = exact_constant<T>(others[pick(0, 2)]);
    for (const Tensor<T>& terms :
         std::initializer_list<Tensor<T>>{mul(a, b), mul(a + 1, b), a - b, pow(a - b, 2)}) {
      demand_as_reference(sum(terms, pick(0, 1)));
      demand_as_reference(sum(terms));
    }
  });
}

TEST_CASE_TEMPLATE("a long row's first extreme is found among ties and NaNs", T, float, double) {
  for_all(30, [] {
    const int length = pick(0, 3) == 0 ? pick(16380, 16500) : pick(256, 400);
    const Array<T> values = copy(whole_numbers<T>({2, length}));
    const T planted[] = {9, -9, std::numeric_limits<T>::quiet_NaN()};
    for (int left = pick(0, 6); left > 0; --left)
      values.data()[pick(0, 1) == 0 ? length - pick(1, 40) : pick(0, 2 * length - 1)] =
          planted[pick(0, 8) / 4];
    demand_as_reference(argmax(constant(values), 1));
    demand_as_reference(argmin(constant(values), 1));
  });
}

TEST_CASE("pooling and its gradient are exact at any stride and padding") {
  std::string listings;
  for_all(12, [&] {
    const Shape shape(fmt::format("2|{},{},{}", pick(5, 14), pick(5, 14), pick(1, 20)));
    const Tensor<double> x = param("x", whole_numbers<double>(shape));
    const Tensor<double> y = nn::max_pool(
        x, {pick(2, 4), pick(1, 3), pick(0, 1) == 0 ? nn::Padding::same : nn::Padding::valid});
    listings += demand_as_reference(y);
    // Any number of up to 16 ties divides this.
    const Tensor<double> loss = sum(mul(y, 720720 * exact_constant<double>(y.shape())));
    demand_as_reference(backprop(loss), [&] { return x.grad().to_vector(); });
  });
  CHECK(mentions(listings, "pointwise"));
}

TEST_CASE("sums over places and the channels of a group run along whole rows") {
  for_all(4, [] {
    const int groups = pick(16, 20), channels = pick(2, 7);
    const Tensor<float> x = exact_constant<float>({2, 520, groups, channels}),
                        centred = x - exact_constant<float>({2, 1, groups, 1});
    const std::string listing = demand_as_reference(sum(mul(centred, x), {1, 3}));
    demand(mentions(listing, fmt::format("×{} on", groups * channels).c_str()), listing);
    demand_as_reference(centred - amax(centred, {1, 3}, Reduced::keep));
  });
}

TEST_CASE("a sum down the columns joins the region that makes its terms") {
  for_all(2, [] {
    const Tensor<float> x = exact_constant<float>({pick(1100, 1200), 260}),
                        centred = x - amax(x, 1, Reduced::keep), sums = sum(mul(centred, x), 0);
    demand(mentions(demand_as_reference(sums), "in blocks of"), "no region");
  });
}
