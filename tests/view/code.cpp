#include <weft/nn.hpp>
#include <weft/view/plot.hpp>
#include <weft/view/profile.hpp>
#include <weft/weft.hpp>

#include <fmt/format.h>

#include <algorithm>

#include "../io/scratch.hpp"
#include "../support/checks.hpp"

using namespace weft;
using namespace checks;

TEST_CASE("code prints as assignments in the op table's symbols, gradients included") {
  reset_ids();
  const Tensor<float> x = input("x", Shape{"n|3"}), w = param("w", {.out = {4}}), y = relu(w * x);
  x.set(ones({2, 3}));
  CHECK(fmt::format("{}", Code{backprop(y), assign<"=@^">(w, grad(w) - 0.5)}) == R"(with n = 2
matmul#3[i,j] =:+ w[j,k] * x[i,k]  for i<2, j<4, k<3
relu#4[i,j] =: relu(matmul#3[i,j])  for i<2, j<4
∇relu#4[i,j] =: 1  for i<2, j<4
∇matmul#3[i,j] =: relu#4[i,j] -?/ ∇relu#4[i,j]  for i<2, j<4
∇w[j,k] =:+ ∇matmul#3[i,j] * x[i,k]  for i<2, j<4, k<3
grad(w)[i,j] =: ∇w[i,j]  for i<4, j<3
w[i,j] =@^ grad(w)[i,j] - 0.5  for i<4, j<3)");
  CHECK(to_string(Code()).empty());
  // Nothing was allocated.
  w.set_gradient_type<double>();
}

TEST_CASE("a listing shows windows, flips, reshapes, indices that are data, and lengths") {
  reset_ids();
  const Tensor<float> a = state("a", {2, 6}), twin = state("a", {3}), cache = state("c", "t<=8");
  const Tensor<int> at = input<int>("at", {4});
  CHECK(to_string(forward(einsum<"r,o=+k;k=>r,o">(a, twin))) ==
        "einsum#5[i,j] =:+ a#1[i,j+k-1] * a#2[k] if 0<=j+k-1<6  for i<2, j<6, k<3");
  CHECK(to_string(forward(-flip(a, 1))).ends_with("=: neg(a[i,-j+5])  for i<2, j<6"));
  CHECK(to_string(forward(-flatten(a))).ends_with("=: neg(a.flat[i])  for i<12"));
  CHECK(to_string(forward(take(a, 1, at))) ==
        "check 0<=i64(at[i])<6  for i<4\ntake#10[i,j] =: a[i,i64(at[j])]  for i<2, j<4");
  CHECK(to_string(assign<"=*">(cache, 2)) == "c[i] =* 2  for i<t");
}

TEST_CASE("a tensor prints the assignments and the fused loops that compute it") {
  reset_ids();
  const Tensor<float> product = param("w", {.out = {4}}) * input("x", Shape{"n|3"});
  const Tensor<float> shifted = product + 1;
  const std::string text = to_string(mul(shifted, shifted), {.assignments = true, .loops = true});
  CHECK(text.c_str() ==
        doctest::Contains("<not-in-yet>\nassignments:\nwith n = 32\nmatmul#3[i,j] =:+"));
  CHECK(text.substr(text.find("loops:")) == R"(loops:
with n = 32
for i<32, j<4:
  mul#5[4*i+j] =: 0
  for k<3:
    mul#5[4*i+j] =+ w[3*j+k] * x[3*i+k]
  t1 =: mul#5[4*i+j] + 1
  mul#5[4*i+j] =: t1 * t1)");
  CHECK_ERROR("nothing determines", to_string(forward(param("p"))));
}

TEST_CASE("explain gives the contraction order, the work, and why each value is stored") {
  reset_ids();
  const Tensor<float> a = param("a", ones({100, 2})), b = param("b", ones({2, 100}));
  const Tensor<float> c = param("c", ones({100, 3})), y = einsum<"ij,jk,kl->il">(a, b, c);
  const auto says = [](const Code& code, Device device = Device::cpu()) {
    return doctest::String(explain(compile(code, device)).c_str());
  };
  using doctest::Contains;
  CHECK(says(forward(y)) == Contains("loops [2, Σ100, 3], 1'200 FLOPs, 2'024 bytes\n"));
  CHECK(says(forward(y)) == Contains("contraction order: a * (b * c)\n"));
  CHECK(says(forward(y)) == Contains("stores einsum#4.t1 for kernel 2: it comes from a reduction"));
  CHECK(says(forward(einsum<"ij;jk=>ik">(exp(a), b))) == Contains(": a contraction reads each"));
  CHECK(says(forward(y)) == Contains("stores einsum#4: it is an argument of forward or backprop"));
  CHECK(says(forward(y), Device::reference()) == Contains("this device fuses nothing"));
  CHECK(says(backprop(y)) == Contains("stores grad(a): "));
  CHECK(says(assign<"=-">(a, mean(a))) == Contains(": it comes from a reduction"));
  CHECK(says(assign<"=-">(a, mean(a))) == Contains("stores a: it is assigned to"));
  const Tensor<float> kept = exp(a);
  kept.materialise();
  CHECK(says(forward(-kept)) == Contains(": it was materialised"));
}

TEST_CASE("explain counts the readers of a value that has many") {
  const Tensor<float> a = param("a", ones({4, 4})), product = einsum<"ij,jk">(a, a);
  Tensor<float> y = a;
  for (int i = 0; i < 20; ++i) y = einsum<"ij,jk">(y, product);
  CHECK(explain(compile(forward(y))).c_str() == doctest::Contains(" for 20 kernels, 2 to 21: "));
}

TEST_CASE("a profile counts the work of a run-time length as it is now") {
  const Tensor<float> x = input("x", "t<=100|8");
  const Routine routine = compile(forward(constant(ones("8->4")) * x));
  x.set(ones({5, 8}));
  const KernelProfile product = profile(routine, 2).kernels.at(0);
  CHECK(product.flops == 2 * 5 * 8 * 4);
  CHECK(product.bytes == 4 * (5 * 8 + 8 * 4 + 5 * 4));
}

TEST_CASE("a profile is of the plan that ran, though the first call had to make it") {
  const Tensor<float> used = param("used", ones({5})), idle = param("idle", ones({7, 3}));
  const Routine update = compile(nn::sgd({used, idle}), Device::cpu(), {.max_plans = 1});
  run(backprop(sum(used)));
  const int planned = update.kernel_count();
  const Profile timed = profile(update, 3);
  REQUIRE(update.kernel_count() < planned);
  CHECK(std::ssize(timed.kernels) == update.kernel_count());
  for (const KernelProfile& kernel : timed.kernels) CHECK(kernel.runs.size() == 3);
}

TEST_CASE("a profile times each kernel of each call") {
  const Tensor<float> count = state("count", Shape()), a = constant(ones({8, 8}));
  const Routine routine = compile({forward(einsum<"ij,jk">(a, a)), assign<"=+">(count, 1)});
  const Profile timed = profile(routine, 3);
  CHECK(count.value().item() == 3);
  REQUIRE(std::ssize(timed.kernels) == routine.kernel_count());
  const auto product = std::ranges::find(timed.kernels, "einsum", &KernelProfile::ops);
  REQUIRE(product != timed.kernels.end());
  CHECK(product->flops == 1024);
  REQUIRE(product->runs.size() == 3);
  CHECK(product->gflops() > 0);
  CHECK(product->runs[1].start >= product->runs[0].start + product->runs[0].seconds);
  CHECK_ERROR("at least 1 call", profile(routine, 0));
}

TEST_CASE("fmt prints whatever has a to_string") {
  const Profile timed = profile(compile(forward(constant(ones({2})) + 1)), 1);
  CHECK(fmt::format("{}", timed) == to_string(timed));
  CHECK(fmt::format("{}", Plot()) == to_string(Plot()));
  CHECK(fmt::format("on {}.", Device::cpu(2)) == "on cpu:2.");
}

TEST_CASE("a profile is a table and a Chrome trace, in which labels stay text") {
  const Profile timed{{{"a\"<色>\\", 6e3, 3e3, {{0, 1e-6}, {1e-5, 3e-6}, {2e-5, 9e-6}}},
                       {"\xff", 0, 1e3, {{5e-6, 1e-6}}}}};
  CHECK(to_string(timed) == R"(  time (µs)   share   GFLOP/s     GB/s  layer, and its larger kernels
        4.0  100.0%       1.5      1.0  forward
        3.0   75.0%       2.0      1.0    1. a"<色>\
        1.0   25.0%       0.0      1.0    2. �
        4.0  100.0%       1.5      1.0  total)");
  const std::string json = to_chrome_trace(timed);
  CHECK(json.starts_with(R"({"traceEvents":[
{"name":"a\"<色>\\","cat":"kernel","ph":"X","pid":1,"tid":1,"ts":0.000,"dur":1.000,"args":{"kernel":1,"FLOPs":6000,"bytes":3000,"GFLOP/s":6.000}},
{"name":"�",)"));
  CHECK(json.ends_with("\"GFLOP/s\":0.667}}\n]}\n"));
  const io_tests::Scratch folder;
  save_chrome_trace(folder / "trace.json", timed);
  CHECK(folder.read("trace.json") == json);
  CHECK_ERROR("trace.json: can't create it", save_chrome_trace(folder / "no/trace.json", timed));
}
