// The vendors' own compilers take each kind of kernel. They need no GPU.
#include <weft/nn.hpp>
#include "kernels/hip/runtime/compiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "batch.hpp"

namespace on_gpu {
namespace {

using detail::hip::compile_for;
using detail::hip::Compiled;
using detail::hip::Target;
using detail::hip::Vendor;

/// The largest number that comes after this key in a code object's MessagePack notes.
int largest_in_notes(const std::string& image, const std::string& key) {
  const auto byte = [&](std::size_t at) {
    return static_cast<int>(static_cast<unsigned char>(image.at(at)));
  };
  int largest = -1;
  for (std::size_t at = image.find(key); at != std::string::npos; at = image.find(key, at)) {
    at += key.size();
    const int tag = byte(at);
    REQUIRE((tag < 0x80 || tag == 0xcc || tag == 0xcd));
    largest = std::max(largest, tag < 0x80    ? tag
                                : tag == 0xcc ? byte(at + 1)
                                              : byte(at + 1) * 256 + byte(at + 2));
  }
  return largest;
}

/// The largest number that comes before these words in the log of `ptxas`.
int largest_in_log(const std::string& log, const std::string& words) {
  int largest = -1;
  for (std::size_t at = log.find(words); at != std::string::npos; at = log.find(words, at + 1))
    largest = std::max(largest, std::stoi(log.substr(log.rfind(' ', at - 1))));
  return largest;
}

/// One layer at its real size, which has all the kernels that twelve have.
Batch gpt2_step() {
  const Tensor<int> tokens = input<int>("tokens", "8,1024|"), next = input<int>("next", "8,1024|");
  const nn::Embedding<bf16> words("words", 50'304, 768);
  const Tensor<bf16> x = nn::TransformerBlock<bf16>("block", 768, {.heads = 12})(words(tokens));
  const Tensor<bf16> loss = nn::cross_entropy(words.logits(nn::LayerNorm<bf16>("norm")(x)), next);
  Batch batch;
  batch.code = {backprop(loss), nn::adamw(parameters(loss))};
  batch.precision = Precision::fast;
  return batch;
}

/// The widest heads of each kind that stay in registers.
Batch wide_attention() {
  Batch batch;
  batch.precision = Precision::fast;
  const auto add = [&]<class T>(T /*type*/, const Shape& shape) {
    const Tensor<T> y =
        nn::attend(learnt<T>(shape), learnt<T>(shape), learnt<T>(shape), nn::sees_the_past);
    batch.add_with_gradients<T>("attention", cast<float>(y));
  };
  add(bf16(), "1,1024|2,128");
  add(float(), "1,1024|2,64");
  return batch;
}

/// In a lane. These GPUs of AMD's have a second file of them, and their reports count both.
int all_registers(const Target& target) {
  return target.architecture.starts_with("gfx9") ? 512 : 256;
}

void check_registers(const Target& target, const char* name, const Batch& batch, int most) {
  const bool is_amd = target.vendor == Vendor::amd;
  const Compiled made = compile_for(target, batch.source(), true);
  const int registers =
      is_amd ? largest_in_notes(made.image, ".vgpr_count") : largest_in_log(made.log, " registers");
  // Arrays that aren't in registers count as well as spills.
  const int stack = is_amd ? largest_in_notes(made.image, ".private_segment_fixed_size")
                           : largest_in_log(made.log, " bytes stack frame");
  const int spills = is_amd ? largest_in_notes(made.image, ".vgpr_spill_count")
                            : largest_in_log(made.log, " bytes spill stores");
  fmt::print("{}, {}: at most {} registers, {} bytes of stack\n", target.architecture, name,
             registers, stack);
  CAPTURE(std::string(name));
  CHECK(registers > 0);
  CHECK(registers <= most);
  CHECK(spills == 0);
  CHECK(stack == 0);
}

void check_compiler(const Target& target) {
  const auto compile_within = [&](const char* name, const Batch& batch, int most) {
    check_registers(target, name, batch, most);
  };
  Batch squares;
  const Tensor<float> single = constant(zeros({2048, 2048}));
  const Tensor<f16> half = constant(zeros<f16>({2048, 2048}));
  squares.add("f32", einsum("ik,kj->ij", single, single));
  squares.add("f16", einsum("ik,kj->ij", half, half));
  squares.add("max-plus", tropical("ik;kj=>ij", single, single));
  // With 128 registers, two blocks share an NVIDIA multiprocessor.
  compile_within("products of 2048³", squares, target.vendor == Vendor::amd ? 256 : 128);
  compile_within("contractions", contraction_cases(), 256);
  compile_within("windows", window_cases(), 256);
  compile_within("halves", half_cases(), 256);
  compile_within("rounded factors", rounded_factor_cases(), 256);
  compile_within("rows", row_cases(), 256);
  compile_within("attention", attention_cases(), all_registers(target));
  compile_within("attention on matrix instructions", fast_attention_cases(), all_registers(target));
  compile_within("reductions", reduction_cases(), 128);
  compile_within("sorted scatters", sorted_cases(), 64);
  for (const std::string& source :
       {hip_source(pointwise_cases().code), hip_source(ordered_cases().code), source_of_every_op()})
    CHECK(compile_for(target, source).image.starts_with("\177ELF"));
}

void check_real_sizes(const Target& target) {
  check_registers(target, "wide attention", wide_attention(), all_registers(target));
  check_registers(target, "a step of GPT-2", gpt2_step(), all_registers(target));
}

const Target gfx90a{Vendor::amd, "gfx90a:sramecc+:xnack-", 64},
    gfx942{Vendor::amd, "gfx942:sramecc+:xnack-", 64}, gfx1100{Vendor::amd, "gfx1100", 32},
    sm_80{Vendor::nvidia, "sm_80", 32}, sm_90{Vendor::nvidia, "sm_90", 32};

}  // namespace

TEST_SUITE("compilers") {
  TEST_CASE("gfx90a") { check_compiler(gfx90a); }
  TEST_CASE("gfx90a at real sizes") { check_real_sizes(gfx90a); }
  TEST_CASE("gfx1030") { check_compiler({Vendor::amd, "gfx1030", 32}); }
  TEST_CASE("gfx942") { check_compiler(gfx942); }
  TEST_CASE("gfx942 at real sizes") { check_real_sizes(gfx942); }
  TEST_CASE("gfx1100") { check_compiler(gfx1100); }
  TEST_CASE("gfx1100 at real sizes") { check_real_sizes(gfx1100); }
  TEST_CASE("sm_80") { check_compiler(sm_80); }
  TEST_CASE("sm_80 at real sizes") { check_real_sizes(sm_80); }
  TEST_CASE("sm_90") { check_compiler(sm_90); }
  TEST_CASE("sm_90 at real sizes") { check_real_sizes(sm_90); }

  TEST_CASE("hipRTC isn't given an architecture that it doesn't know") {
    CHECK_ERROR("doesn't know gfx9999", compile_for({Vendor::amd, "gfx9999", 64}, "int x;"));
  }

  TEST_CASE("NVRTC makes PTX for a GPU that is newer, and keeps products and sums apart") {
    const Tensor<float> x = constant(arange(5));
    const std::string ptx =
        compile_for({Vendor::nvidia, "sm_990", 32}, hip_source(forward(mul(x, x) + x))).image;
    CHECK(ptx.c_str() == doctest::Contains(".entry kernel0("));
    // The driver may fuse those that name no rounding.
    CHECK(ptx.c_str() == doctest::Contains("mul.rn.f32"));
    CHECK(ptx.ends_with('\0'));
  }
}

}  // namespace on_gpu
