// QR, eigenvectors and singular values, held to what their factors must satisfy.
#include "linalg/matrices.hpp"

using namespace weft;
using namespace checks;

namespace {

bool has_orthonormal_columns(const Array<double>& x) {
  const std::int64_t k = x.shape()[-1];
  return distance(times(turned(x), x), expand(eye<double>(k), {2, k, k})) < 1e-13;
}

}  // namespace

TEST_CASE("factors are reduced, orthonormal and ordered, and multiply to the matrix") {
  for_all(12, [] {
    const int m = pick(1, pick(0, 3) == 0 ? 80 : 7), n = pick(1, pick(0, 3) == 0 ? 80 : 7),
              k = std::min(m, n);
    const Array<double> a = strided_copy(random_array({2, m, n}, pick(0, 99)));
    const auto [q, r] = qr(a);
    demand(r.shape() == Shape{2, k, n} && has_orthonormal_columns(q) &&
               distance(times(q, r), a) < 1e-13,
           "qr");
    demand(amax(abs(where(axis_index(r, 1) > axis_index(r, 2), r, 0))).item() == 0,
           "r is a triangle");

    const auto [u, s, vt] = svd(a);
    demand(has_orthonormal_columns(u) && has_orthonormal_columns(turned(vt)) &&
               distance(times(mul(u, unsqueeze(s, 1)), vt), a) < 1e-13 &&
               distance(-sort(-s), s) == 0,
           "svd");
    demand(distance(cast<double>(svd(cast<float>(a)).s), s) < 1e-5, "svd of floats");

    const Array<double> symmetric = times(a, turned(a));
    const auto [values, vectors] =
        eigh(where(axis_index(symmetric, 1) >= axis_index(symmetric, 2), symmetric, not_a_number));
    demand(
        has_orthonormal_columns(vectors) && distance(sort(values), values) == 0 &&
            distance(times(mul(vectors, unsqueeze(values, 1)), turned(vectors)), symmetric) < 1e-13,
        "eigh");
  });
}

TEST_CASE("factors have gradients, for tall, square and wide matrices") {
  for (const Shape& shape : {Shape{2, 4, 2}, Shape{3, 3}, Shape{2, 2, 4}}) {
    CAPTURE(shape);
    const Tensor<double> a = param("a", random_array(shape, 1));
    const auto [q, r] = qr(a);
    const auto [u, s, vt] = svd(a);
    const auto [values, vectors] =
        eigh(times(a, turned(a)) + mul(eye<double>(shape[-2]), arange<double>(shape[-2])));
    // A vector's sign is arbitrary, and its squares aren't.
    const Tensor<double> all[] = {
        q, r, s, values, mul(u, u), mul(vt, vt), times(u, vt), mul(vectors, vectors)};
    for (const Tensor<double>& y : all) {
      CAPTURE(&y - all);
      CHECK(gradient_error(y) < 1e-6);
    }
  }
}

TEST_CASE("equal eigenvalues still have gradients, and a value that isn't finite is an error") {
  const Tensor<double> a = param("a", eye<double>(3));
  CHECK(distance(eval(gradient(eigh(a).values, a)), a.value()) < 1e-15);
  CHECK(distance(eval(gradient(svd(a).s, a)), a.value()) < 1e-15);
  CHECK(distance(eval(vmap([](auto each) { return eigh(each).values; }, stack({a, a}))),
                 ones<double>({2, 3})) == 0);
  CHECK(shape_text(svd(input("named", "n|4,m")).u) == "n|4,_");
  CHECK_ERROR("svd: the matrix has a value that isn't finite", svd(full({2, 2}, inf)));
  CHECK_ERROR("eigh: the matrix must be square", eigh(zeros({2, 3})));
}

TEST_CASE("the gradient of an SVD holds for values whose squares vanish or overflow") {
  const auto slope_at = [](float scale) {
    const Tensor<float> a = param("a", scale * cast<float>(random_array({4, 3}, 1)));
    const auto [u, s, vt] = svd(a);
    const Array<float> weights = cast<float>(random_array({4, 3}, 2));
    return Array<double>(scale * eval(gradient(mul(einsum<"ik;kj=>ij">(u, vt), weights), a)));
  };
  for (const float scale : {1e-25F, 1e25F}) CHECK(distance(slope_at(scale), slope_at(1)) < 1e-4);
}
