// Products that don't suit matrix tiles of reals, against the reference.
#include "support/exact.hpp"

using namespace weft;
using namespace checks;

namespace {

/// Gives the CPU's kernels.
template <class T>
std::string demand_exact(const std::string& spec, const Shape& a, const Shape& b) {
  const auto product = einsum(spec, exact_constant<T>(a), exact_constant<T>(b));
  using Sum = typename decltype(product)::value_type;
  const Tensor<Sum> sums = product, y = pick(0, 1) == 0 ? sums : Tensor<Sum>(sums + sums);
  return demand_as_reference(y);
}

template <class T>
std::string demand_exact_product(int kind) {
  const int few = pick(1, 5), other = pick(1, 5), some = pick(6, 21), many = pick(17, 70);
  const std::string step = pick(0, 1) == 0 ? "" : "2*";
  switch (kind) {
    case 0:
      return demand_exact<T>(step + "y=+i," + step + "x=+j,g;g,i,j=>y,x,g", {4, some, many},
                             {many, 3, 3});
    case 1: return demand_exact<T>("x=+j,g,c;g,o,j,c=>x,g,o", {some, 9, few}, {9, other, 3, few});
    case 2: return demand_exact<T>("y,x=+j,c;o,j,c=>y,x,o", {2, many, few}, {other, 3, few});
    case 3: return demand_exact<T>("bij,bjk->bik", {many, few, other}, {many, other, few});
    case 4: return demand_exact<T>("aib,ji->ajb", {few, 2, many}, {other, 2});
    case 5: return demand_exact<T>("y=+i," + step + "x=+j;i,j=>y,x", {7, some}, {9, 11 + few});
    case 6: return demand_exact<T>("ik,jk->ij", {few, 9 * many}, {some, 9 * many});
    case 7: return demand_exact<T>("aik,kbj->abij", {few, some, 9}, {9, other, 8 * pick(1, 3)});
    case 8:
      return demand_exact<T>("p,x+j,g,c;p,x,g,o=>g,o,j,c", {some, many + 2, 9, few},
                             {some, many, 9, other});
    default: return demand_exact<T>("ik,kj->ij", {some, many}, {many, 67 + few});
  }
}

}  // namespace

TEST_CASE("narrow, grouped, batched and widely padded products are exact in every type") {
  std::string listings;
  for (int kind = 0; kind < 10; ++kind) {
    CAPTURE(kind);
    for_all(4, [&] {
      listings += demand_exact_product<float>(kind) + demand_exact_product<double>(kind) +
                  demand_exact_product<std::int8_t>(kind) +
                  demand_exact_product<std::int64_t>(kind) +
                  demand_exact_product<std::complex<float>>(kind);
    });
  }
  for (const char* method : {"results in a vector, packs", "in reals", "tiles, blocks"})
    CHECK_MESSAGE(listings.find(method) != std::string::npos, std::string(method));
  CHECK(!mentions(listings, "in order"));
}

TEST_CASE("a product is exact where k crosses an operand, and where its result is turned") {
  for_all(8, [] {
    const int side = pick(15, 35), few = pick(2, 5), many = pick(90, 200);
    demand_exact<float>("aebf,dfce->abcd", {2, side, 9, few}, {19, few, 2, side});
    const Tensor<float> x = exact_constant<float>({side, 300}),
                        weights = exact_constant<float>({few, many, 300});
    demand_as_reference(einsum<"ik,gjk->igj">(x, weights) + 1);
    const Tensor<float> p = param("p", whole_numbers<float>({side, few, many + 3}));
    const Tensor<float> loss = sum(mul(einsum<"igj,gjk->ik">(slice(p, 2, {0, many}), weights), x));
    demand_as_reference(backprop(loss), [&] { return p.grad().to_vector(); });
  });
}

TEST_CASE("the gradient of a product's sum folds each row once") {
  for_all(4, [] {
    const Tensor<float> a = param("a", whole_numbers<float>({pick(2, 40), 37})),
                        b = param("b", whole_numbers<float>({37, 23}));
    const Tensor<float> total = sum(einsum<"ij,jk->ik">(a, b));
    const std::string listing =
        demand_as_reference(backprop(pick(0, 1) == 0 ? total : Tensor<float>(total * 2)),
                            [&] { return std::pair(a.grad().to_vector(), b.grad().to_vector()); });
    demand(mentions(listing, "[37, Σ23]"), listing);
  });
}

TEST_CASE("a long sum of grouped products keeps five digits") {
  constexpr int terms = 300'001;
  const Array<float> units = ones({terms, 8, 2});
  const Tensor<float> y =
      einsum<"kgc,kgo->ocg">(constant(Array<float>(units * 0.1F)), constant(units));
  const Routine routine = compile(forward(y));
  routine();
  CHECK(mentions(explain(routine), "contraction: buffers c"));
  CHECK(amax(abs(y.value() / (0.1 * terms) - 1)).item() < 5e-6);
}

TEST_CASE("a padded window of thousands of points is still a product") {
  const Tensor<float> y =
      einsum<"y=+i,x=+j;i,j=>y,x">(constant(ones({70, 70})), constant(ones({67, 67})));
  const Routine routine = compile(forward(y));
  routine();
  CHECK(mentions(explain(routine), "contraction"));
  CHECK(y.value()(0, 69) == 34 * 34);
  CHECK(y.value()(35, 34) == 67 * 67);
}

TEST_CASE("a product with several run-time lengths, kept or summed, runs in matrix tiles") {
  for_all(12, [] {
    const Axis rows[] = {{5, {}, "s"}, {23, {}, "t"}}, columns[] = {{19}};
    const Tensor<float> x = state<float>("x", Shape(rows, {}, columns));
    x.set(whole_numbers<float>("5,23|19"));
    const Tensor<float> kept = einsum<"s,t|j;j,k=>s,t|k">(x, exact_constant<float>({19, 21})) + 1,
                        summed = einsum<"s,t|j;s,t|k=>j,k">(x, kept) * 2;
    const int s = pick(1, 5), t = pick(1, 23);
    const auto sums_on = [&](Device device) {
      Routine routine = compile(forward(summed), device);
      routine.set_length("s", s);
      routine.set_length("t", t);
      routine();
      demand(!mentions(explain(routine), "pairwise"), explain(routine));
      return summed.value().to_vector();
    };
    const Floats found = sums_on(Device::cpu());
    demand(found == sums_on(Device::reference()), fmt::format("at {} and {}", s, t));
  });
}
