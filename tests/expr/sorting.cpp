// `sort`, `argsort` and `top_k`, against the standard library's stable sort.
#include "support/checks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace weft;
using namespace checks;

namespace {

using Places = std::vector<std::int64_t>;

template <class T>
Places naive_order(const std::vector<T>& line, bool descends) {
  const auto is_less = [](T a, T b) { return a < b || (!std::isnan(a) && std::isnan(b)); };
  Places places(line.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, [&](auto a, auto b) {
    return descends ? is_less(line[b], line[a]) : is_less(line[a], line[b]);
  });
  return places;
}

template <class T>
void demand_stable_orders() {
  const int lengths[] = {pick(1, 40), pick(41, 700), pick(4090, 5000)},
            length = lengths[pick(0, 2)];
  const int axis = pick(0, 1), k = pick(0, 1) == 0 ? pick(1, length) : std::min(length, pick(1, 9));
  // A small range has many ties.
  const double range = pick(0, 1) == 0 ? 3 : sizeof(T) == 8 ? 1e15 : 1e8;
  const Array<double> drawn =
      random_array(axis == 0 ? Shape{length, 2} : Shape{2, length}, pick(0, 99));
  Array<T> x = cast<T>(round(range * (drawn + (std::is_signed_v<T> ? 0 : 2))));
  if constexpr (std::is_floating_point_v<T>)
    x = where(abs(drawn) > 1.9, x / 0, where(abs(drawn) > 1.8, (x - x) / 0, x));
  const Array<std::int64_t> order = argsort(x, axis), top = top_k(x, k, axis).indices;
  for (const int line : {0, 1}) {
    const std::vector<T> values = select(x, 1 - axis, line).to_vector();
    Places largest = naive_order(values, true);
    largest.resize(k);
    demand(select(order, 1 - axis, line).to_vector() == naive_order(values, false), "argsort");
    demand(select(top, 1 - axis, line).to_vector() == largest, "top_k");
  }
}

}  // namespace

TEST_CASE("orders are stable, with NaN the largest, at any length and along any axis") {
  for_all(24, [] {
    constexpr std::array of_each_type{
        demand_stable_orders<float>,         demand_stable_orders<double>,
        demand_stable_orders<int>,           demand_stable_orders<std::int64_t>,
        demand_stable_orders<std::uint32_t>, demand_stable_orders<std::uint64_t>};
    of_each_type[pick(0, 7) % 6]();
  });
}

TEST_CASE("sort and top_k give the values, in their own type") {
  const Array<float> x({6}, {0, -inf, 3, -0.F, 1, 3});
  CHECK(sort(x).to_vector() == Floats{-inf, 0, 0, 1, 3, 3});
  CHECK(argsort(x).to_vector() == Places{1, 0, 3, 4, 2, 5});
  const auto [values, indices] = top_k(2 * x, 3);
  CHECK(values.to_vector() == Floats{6, 6, 2});
  CHECK(indices.to_vector() == Places{2, 5, 4});
  CHECK(sort(Array<std::int8_t>({3}, {5, -7, 0})).to_vector() ==
        std::vector<std::int8_t>{-7, 0, 5});
  CHECK(cast<float>(sort(cast<bf16>(x))).to_vector() == sort(x).to_vector());
  CHECK(shape_text(top_k(zeros("2|5"), 0).values) == "2|0");
  CHECK(shape_text(eval(sort(zeros({3, 0})))) == "3,0");
}

TEST_CASE("gradients go to where the sorted values came from, also under vmap") {
  const Tensor<double> x = param("x", random_array({3, 7}, 1));
  CHECK(gradient_error(sin(sort(x, 0))) < 1e-7);
  CHECK(gradient_error(top_k(x, 3).values) < 1e-7);
  CHECK(distance(eval(vmap([](auto row) { return top_k(row, 2).values; }, x)),
                 top_k(x.value(), 2).values) == 0);
}

TEST_CASE("a bad k names its line") {
  CHECK_ERROR("sorting.cpp:", top_k(zeros({2, 3}), 4));
  CHECK_ERROR("top_k: k is 4, but axis 1 of shape 2,3 has only 3 elements",
              top_k(zeros({2, 3}), 4));
  CHECK_ERROR("k is -1, and can't be negative", top_k(input("x", {3}), -1));
  CHECK_ERROR("has a run-time length", Tensor<float>(sort(input("x", "t<=3"))));
}
