// Kernels that only move elements, against the reference.
#include <algorithm>
#include <numeric>

#include "support/exact.hpp"

using namespace weft;
using namespace checks;

namespace {

/// No two neighbours are alike, in any type.
template <class T>
Tensor<T> numbered(const std::vector<std::int64_t>& extents) {
  const Shape shape(fmt::format("{}", fmt::join(extents, ",")));
  return constant(cast<T>(reshape(arange<int>(shape.size()) * 7 % 127, shape)));
}

template <class T>
std::string demand_random_movement() {
  const int rank = pick(1, 7);
  std::vector<std::int64_t> extents;
  std::vector<int> order;
  for (int axis = 0; axis < rank; ++axis) {
    extents.push_back(rank > 3 || pick(0, 2) == 0 ? pick(1, 4) : pick(5, rank == 3 ? 36 : 330));
    order.insert(order.begin() + pick(0, axis), axis);
  }
  Tensor<T> x = numbered<T>(extents);
  if (pick(0, 2) == 0) x = flip(x, pick(0, rank - 1));
  if (pick(0, 2) == 0) x = slice(x, pick(0, rank - 1), {.step = pick(2, 4)});
  x = permute(x, order);
  return pick(0, 2) == 0 ? demand_as_reference(stack({x, x}, pick(0, rank)))
                         : demand_as_reference(copy(x));
}

}  // namespace

TEST_CASE_TEMPLATE("elements of any size move through permutations, flips and steps", T,
                   std::uint8_t, std::int16_t, float, double, std::complex<double>) {
  std::string listings;
  for_all(40, [&] { listings += demand_random_movement<T>(); });
  CHECK(mentions(listings, "copy in tiles"));
}

TEST_CASE("nested joins and paddings are built in their result") {
  for_all(20, [] {
    const Shape shape{pick(1, 4), pick(2, 5), pick(1, 6)};
    const Tensor<float> a = exact_constant<float>(shape), b = exact_constant<float>(shape);
    const int inner = pick(0, 2);
    const Tensor<float> pair = join({a, b}, inner),
                        y = pad(join({pair, Tensor<float>(join({b, a}, inner))}, pick(0, 2)),
                                pick(0, 2), 1, 2, 9);
    demand_as_reference(y);
    // A part that something else reads keeps its values.
    demand_as_reference(mul(y, sum(pair)));
  });
  const Routine padded = compile(forward(pad(pad(constant(ones({5, 6, 3})), 0, 1, 1), 1, 2, 2)));
  CHECK(mentions(explain(padded), " 0 bytes of temporaries"));
}

TEST_CASE("a join that is assigned to one of its parts reads that first") {
  const Array<float> a = arange(6);
  assign<"=:">(a, join({Array<float>(slice(a, 0, {2})), Array<float>(slice(a, 0, {0, 2}))}, 0));
  CHECK(a.to_vector() == Floats{2, 3, 4, 5, 0, 1});
}
