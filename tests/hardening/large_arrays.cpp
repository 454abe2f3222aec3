// Offsets, indices and counts past 32 bits.
#include <weft/nn.hpp>

#include <sys/mman.h>

#include <memory>

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

constexpr std::int64_t past_32_bits = (std::int64_t{1} << 32) + 1001;

/// Address space, of which only the pages that are touched take memory.
std::shared_ptr<double> sparse_memory(std::int64_t count) {
  const std::size_t bytes = count * sizeof(double);
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(start != MAP_FAILED);
  madvise(start, bytes, MADV_NOHUGEPAGE);
  return {static_cast<double*>(start), [bytes](double* memory) { munmap(memory, bytes); }};
}

}  // namespace

TEST_CASE("every kind of kernel reaches elements that lie more than 2^32 apart") {
  constexpr std::int64_t rows = 37, columns = 45, stride = past_32_bits / 4;
  const std::shared_ptr<double> memory = sparse_memory(rows * stride);
  const Array<double> near = random_array({rows, columns}, 1),
                      other = random_array({columns, rows}, 2);
  const Array<int> picks = array_of<int>({36, 0, 20});
  using Operation =
      Array<double> (*)(const Array<double>&, const Array<double>&, const Array<int>&);
  const Operation operations[] = {
      [](auto& x, auto&, auto&) -> Array<double> { return exp(x) + flip(x, 0); },
      [](auto& x, auto& y, auto&) -> Array<double> { return permute(x, {1, 0}) + y; },
      [](auto& x, auto&, auto&) -> Array<double> { return sum(x, 0) + sum(amax(x, 1)); },
      [](auto& x, auto& y, auto&) -> Array<double> { return einsum<"ij,jk">(x, y); },
      [](auto& x, auto& y, auto&) -> Array<double> { return einsum<"ij,ki">(x, y); },
      [](auto& x, auto&, auto&) -> Array<double> { return einsum<"ij,kj">(x, x); },
      [](auto& x, auto& y, auto&) -> Array<double> {
        return einsum<"o=+k,c;k,c=>o">(x, slice(permute(y, {1, 0}), 0, {0, 3}));
      },
      [](auto& x, auto&, auto& at) -> Array<double> { return take(x, 0, at); },
      [](auto& x, auto&, auto& at) -> Array<double> { return gather(select(x, 1, 4), 0, at); },
      [](auto& x, auto& y, auto& at) -> Array<double> {
        assign<"=+">(take(x, 0, at), 1);
        assign<"=+", "ik;kj=>ij">(slice(x, 1, {0, rows}), x * y);
        return copy(x);
      }};
  for (const Device device : {Device::cpu(), Device::reference()}) {
    const DeviceScope scope(device);
    const Array<double> far = view_of(memory.get(), {rows, columns}, {stride, 1}),
                        twin = copy(near);
    assign<"=:">(far, near);
    CHECK(memory.get()[36 * stride + 1] == near(36, 1));
    for (const Operation& operation : operations) {
      CAPTURE(&operation - operations);
      CHECK(distance(operation(far, other, picks), operation(twin, other, picks)) < 1e-13);
    }
  }
}

// These take 9 GB, so only limits.sh runs them.
TEST_SUITE_BEGIN("large arrays" * doctest::skip());

TEST_CASE("an array of more than 2^32 elements is filled, changed, searched, summed and indexed") {
  const Array<std::uint8_t> bytes = ones<std::uint8_t>({past_32_bits});
  bytes.set_at({past_32_bits - 2}, 7);
  bytes += 1;
  const Array<std::uint8_t> reversed = flip(bytes, 0) + bytes;
  CHECK(reversed(1) == 10);
  CHECK(reversed(past_32_bits - 1) == 4);
  CHECK(argmax(bytes).item() == past_32_bits - 2);
  CHECK(sum(cast<std::int64_t>(bytes)).item() == 2 * past_32_bits + 6);
  CHECK(mean(cast<float>(bytes)).item() == doctest::Approx(2));
  CHECK(take(bytes, 0, array_of<std::int64_t>({past_32_bits - 2})).item() == 8);
}

TEST_CASE("a packed matrix of 65,537 squared is reduced each way, and multiplied") {
  constexpr std::int64_t side = 65'537;
  const std::shared_ptr<double> memory = sparse_memory(side * side / 2 + 1);
  const Array<float> matrix = view_of(reinterpret_cast<float*>(memory.get()), {side, side});
  CHECK(matrix.size() == 4'295'098'369);
  matrix.set_at({side - 1, side - 2}, 3);
  const Tensor<float> v = param("v", arange(side)), product = einsum<"ij,j">(constant(matrix), v);
  run(backprop(product));
  CHECK(product.value()(side - 1) == 3 * (side - 2));
  CHECK(v.grad()(side - 2) == 3);
  CHECK(sum(v.grad()).item() == 3);
  CHECK(argmax(amax(matrix, 1)).item() == side - 1);
}

TEST_SUITE_END();
