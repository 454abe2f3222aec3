// Every kind of kernel gives the same bits on 1 to 64 threads. run.sh repeats this for each
// instruction set.
#include <weft/nn.hpp>

#include <algorithm>

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

template <class T>
Tensor<T> drawn_param(const Shape& shape) {
  return param("p", Array<T>(cast<T>(random_array(shape, pick(0, 1000)))));
}

/// Compares `y` and its parameters' gradients. Returns what the last plan's kernels were.
template <class T>
std::string demand_same_bits(const Tensor<T>& y, std::initializer_list<int> thread_counts) {
  const Code code{backprop(sum(sin(y))), forward(y)};
  std::string listing;
  const auto bytes_on = [&](int threads) {
    const Routine routine = compile(code, Device::cpu(threads));
    routine();
    listing = explain(routine);
    std::vector<T> values = y.value().to_vector();
    for (const Tensor<T>& p : parameters(y))
      std::ranges::copy(p.grad().to_vector(), std::back_inserter(values));
    return std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  };
  const std::string alone = bytes_on(1);
  for (const int threads : thread_counts) {
    const bool is_same = bytes_on(threads) == alone;
    demand(is_same, fmt::format("on {} threads:\n{}", threads, listing));
  }
  return listing;
}

/// Functions whose vectors take a shortcut unless a lane is extreme show where a tile was cut.
template <class T>
Tensor<T> drawn_epilogue(const Tensor<T>& x) {
  switch (pick(0, 4)) {
    case 0: return exp(-8 * abs(x));
    case 1: return sin(1e5 * x);
    case 2: return nn::gelu(x);
    case 3: return mul(x, x) + 3 * x - tanh(x);
    default: return x;
  }
}

constexpr int kernel_kinds = 15;

template <class T>
Tensor<T> drawn_kernels(int kind) {
  const auto p = drawn_param<T>;
  const int m = pick(100, 300), n = pick(150, 300), few = pick(1, 9), some = pick(10, 40);
  switch (kind) {
    case 0: return mul(p({m, n}), permute(p({n, m}), {1, 0})) + p({n});
    case 1: return logsumexp(p({few, m, n}), pick(0, 2)) + mean(p({m, n, few}));
    case 2: return einsum("ik,kj->ij", p({m, some}), p({some, n}));
    case 3: return einsum("ik,jk->ij", p({some, 20 * n}), p({few, 20 * n}));
    case 4: return einsum("ik,kj->ij", p({1 + few % 4, n}), p({n, 4 * m}));
    case 5: return tropical("ik;kj=>ij", p({m, some}), p({some, 50}));
    case 6:
      return einsum(fmt::format("b,c,{}y=+i,x=+j;o,c,i,j=>b,o,y,x", pick(0, 1) == 0 ? "" : "2*"),
                    p({2, some, 14, 18}), p({8 + few, some, 3, 3}));
    case 7: return nn::softmax(p({5 * m + 300, n}));
    case 8: {
      const Shape shape(fmt::format("2,{}|4,{}", pick(128, 140), 1 + few));
      return nn::attend(p(shape), p(shape), p(shape), nn::sees_the_past);
    }
    case 9: {
      // Two products add to a gradient with gaps, each in several passes along k.
      const Tensor<T> weights = slice(p({m, 2 * n}), 1, {0, Range::open, 2});
      const auto layer = [&] { return einsum("ki,ij->kj", p({700 + some, m}), weights); };
      const Tensor<T> first = layer();
      return mul(first, layer());
    }
    case 10: return einsum("ki,kj->ij", p({20'000 + m, 6}), p({20'000 + m, 16}));
    case 11: return cumsum(p({some, 20 * n}), 0);
    case 12: return einsum("2*y=+i,2*x=+j,g;g,i,j=>y,x,g", p({40, 40, n}), p({n, 3, 3}));
    case 13: {
      const Tensor<T> x = p({8 * m + 600, n});
      return mul(x - mean(x, 1, Reduced::keep), p({n}));
    }
    default: return cumsum(take(p({some, n}), 0, arange<int>(m) % some), pick(0, 1));
  }
}

}  // namespace

TEST_CASE("every kind of kernel gives the same bits on 1 to 64 threads") {
  std::string listings;
  for (int kind = 0; kind < kernel_kinds; ++kind) {
    CAPTURE(kind);
    for_all(3, [&] {
      const auto compare = [&](const auto& x) {
        listings += demand_same_bits(drawn_epilogue(x), {pick(2, 7), pick(8, 63), 64});
      };
      pick(0, 2) == 0 ? compare(drawn_kernels<double>(kind)) : compare(drawn_kernels<float>(kind));
    });
  }
  for (const char* kernel :
       {"pointwise", "pairwise reduction", "tiles, blocks", "dots, blocks", "slices", "buffers c",
        "epilogue", "in blocks of", "scatter", "64 threads"}) {
    CHECK_MESSAGE(listings.find(kernel) != std::string::npos, std::string(kernel));
  }
}

TEST_CASE("so does one long head of attention, whose keys' gradients are summed in groups") {
  for_all(1, [] {
    const auto p = drawn_param<float>;
    const Tensor<float> keys = p("1,1100|1,2");
    const std::string listing = demand_same_bits<float>(
        nn::attend(p("1,1100|1,2"), keys, keys, nn::sees_the_past), {3, 64});
    demand(listing.find("with a running maximum") != std::string::npos, listing);
  });
}

TEST_CASE("the gradient of a convolution's kernel has the same bits however its rows are cut") {
  const auto filter = [](const Array<float>& images, int threads) {
    const Tensor<float> kernel = param("kernel", cast<float>(random_array({16, 32, 3, 3}, 2)));
    run(backprop(sin(einsum("b,c,y=+i,x=+j;o,c,i,j=>b,o,y,x", constant(images), kernel))),
        Device::cpu(threads));
    return kernel.grad().to_vector();
  };
  const Array<float> images = cast<float>(random_array({4, 32, 28, 28}, 1));
  const Floats alone = filter(images, 1);
  for (const int threads : {2, 5, 64}) CHECK_MESSAGE((filter(images, threads) == alone), threads);
}

TEST_CASE("a routine on several threads replays without allocating") {
  const Tensor<float> x = constant(ones({200, 200})), y = sum(exp(einsum("ik,kj->ij", x, x) / 200));
  const Routine routine = compile(forward(y), Device::cpu(4));
  routine();
  const std::int64_t before = allocation_count();
  routine();
  CHECK(allocation_count() == before);
}
