// Running sums, against the reference.
#include "support/exact.hpp"

using namespace weft;
using namespace checks;

namespace {

/// Its rows are sometimes longer than a tile, and sometimes too short for a vector.
Shape drawn_shape() {
  const int kinds[] = {pick(1, 7), pick(8, 40), pick(2040, 2060)}, last = pick(0, 2);
  return {pick(1, 3), kinds[last == 2 ? pick(0, 1) : pick(0, 2)], kinds[last]};
}

}  // namespace

TEST_CASE_TEMPLATE("running sums are exact along any axis, in either direction", T, float, double,
                   std::int8_t, std::complex<float>) {
  for_all(12, [] {
    const int axis = pick(0, 2);
    const Tensor<T> x = exact_constant<T>(drawn_shape());
    demand_as_reference(cumsum(pick(0, 1) == 0 ? x : Tensor<T>(flip(x, axis)), axis));
    const std::vector<int> orders[] = {{2, 1, 0}, {1, 2, 0}, {0, 2, 1}};
    demand_as_reference(cumsum(permute(x, orders[pick(0, 2)]), axis));
  });
}

TEST_CASE("the gradient of running sums is the running sums from the end") {
  for_all(12, [] {
    const int axis = pick(0, 2);
    const Shape shape = drawn_shape();
    const Array<float> weights = whole_numbers<float>(shape);
    const Tensor<float> x = param("x", whole_numbers<float>(shape));
    demand_as_reference(backprop(sum(mul(cumsum(x, axis), constant(weights)))),
                        [&] { return x.grad().to_vector(); });
    demand(x.grad().to_vector() ==
               Array<float>(flip(cumsum(flip(weights, axis), axis), axis)).to_vector(),
           to_string(shape));
  });
}

TEST_CASE("running sums are one kernel, and four million floats keep six digits") {
  const Tensor<float> sums = cumsum(2 * constant(full({1 << 22}, 0.05F)));
  const Routine routine = compile(forward(sums));
  routine();
  CHECK(routine.kernel_count() == 1);
  CHECK(sums.value()((1 << 22) - 1) == doctest::Approx(0.1 * (1 << 22)).epsilon(1e-6));
}

TEST_CASE("doubles are added in order") {
  CHECK(Array<double>(cumsum(array_of<double>({1e16, 0, 0, 0, -1e16, 1, 0, 0})))(7) == 1);
}

TEST_CASE("a division by 0 spoils the running sums from its own on") {
  const Array<int> a = array_of<int>({6, 6, 6, 6}), b = array_of<int>({1, 2, 0, 3});
  CHECK(Array<std::int64_t>(where(arange<int>(4) < 2, cumsum(a / b), 0)).to_vector() ==
        std::vector<std::int64_t>{6, 9, 0, 0});
  CHECK_ERROR("by 0", Array<std::int64_t>(where(arange<int>(4) == 3, cumsum(a / b), 0)));
}
