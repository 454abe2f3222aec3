// Products that don't suit matrix tiles of reals, against the reference.
#include <complex>

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

/// Small whole numbers, whose sums are exact in any order and in every type.
template <class T>
Tensor<T> drawn(const Shape& shape) {
  const auto part = [&] { return Array<double>(round(3 * random_array(shape, pick(0, 1000)))); };
  if constexpr (std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>) {
    return constant(cast<T>(part()) + cast<T>(part()) * T(0, 1));
  } else {
    return constant(cast<T>(pick(0, 3) == 0 ? strided_copy(part()) : part()));
  }
}

/// Gives the CPU's kernels.
template <class T>
std::string demand_exact(const std::string& spec, const Shape& a, const Shape& b) {
  const auto product = einsum(spec, drawn<T>(a), drawn<T>(b));
  using Sum = typename decltype(product)::value_type;
  const Tensor<Sum> sums = product, y = pick(0, 1) == 0 ? sums : Tensor<Sum>(sums + sums);
  run(forward(y), Device::reference());
  const std::vector<Sum> expected = y.value().to_vector();
  const Routine routine = compile(forward(y), Device::cpu(pick(1, 3)));
  routine();
  std::string listing = explain(routine);
  demand(y.value().to_vector() == expected, spec + ' ' + listing);
  return listing;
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
    default: return demand_exact<T>("ik,kj->ij", {some, many}, {many, 67 + few});
  }
}

}  // namespace

TEST_CASE("narrow, grouped, batched and widely padded products are exact in every type") {
  std::string listings;
  for (int kind = 0; kind < 8; ++kind) {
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
  CHECK(listings.find("reference loops") == std::string::npos);
}

TEST_CASE("a padded window of thousands of points needs no reference loops") {
  const Tensor<float> y =
      einsum<"y=+i,x=+j;i,j=>y,x">(constant(ones({70, 70})), constant(ones({67, 67})));
  const Routine routine = compile(forward(y));
  routine();
  CHECK(explain(routine).find("reference loops") == std::string::npos);
  CHECK(y.value()(0, 69) == 34 * 34);
  CHECK(y.value()(35, 34) == 67 * 67);
}
