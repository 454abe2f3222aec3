// Large products go to the vendor's BLAS. They are held to the CPU, as the reference is too slow.
#include <weft/nn.hpp>

#include <sstream>

#include "driver.hpp"

namespace on_gpu {
namespace {

/// The least that is large: 2²⁶ terms.
template <class T>
Tensor<T> large_product(const char* spec = "ik,kj->ij") {
  return einsum(spec, given<T>({512, 512}), given<T>({512, 256}));
}

template <class T>
auto dense() {
  return einsum("ik,jk->ij", given<T>({256, 512}), given<T>({512, 512})) + given<T>({512});
}

std::vector<std::string> launches_of(const Code& code, Precision precision = Precision::exact) {
  std::vector<std::string> launches;
  std::istringstream lines(explain(compile(code, tested_device(), {.precision = precision})));
  for (std::string line; std::getline(lines, line);) {
    if (const std::size_t at = line.find(" gpu:"); at != std::string::npos) {
      if (const std::size_t method = line.find(", ", at); method != std::string::npos)
        launches.push_back(line.substr(method + 2));
    }
  }
  return launches;
}

Batch layout_cases() {
  Batch batch;
  for (const char* spec : {"ik,kj->ij", "ki,kj->ji"}) batch.add(spec, large_product<float>(spec));
  batch.add("doubles, with a bias", dense<double>(), 1e-13);
  batch.add("batches", einsum("bik,bjk->bij", given<f16>({4, 256, 256}), given<f16>({4, 256, 256})),
            of_f16);
  batch.add("axes that are no matrices",
            einsum("aebf,dfce->abcd", given({32, 16, 16, 16}), given({16, 16, 32, 16})));
  batch.add("odd sizes, and a prologue",
            einsum("ik,kj->ij", tanh(given({515, 513})), given<bf16>({513, 517})));
  const Tensor<float> total = batch.assigned("added to", given({512, 256}).value());
  batch.code += assign<"=+">(total, large_product<float>());
  const Tensor<float> square = batch.assigned("its own operand", given({512, 512}).value());
  batch.code += assign<"=:">(square, einsum("ik,kj->ij", square, square));
  return batch;
}

Batch layer_cases() {
  Batch batch;
  batch.precision = Precision::fast;
  batch.add("ReLU", relu(dense<float>()), of_f16);
  batch.add("GELU", nn::gelu(Tensor<bf16>(dense<bf16>())), of_bf16);
  batch.add_with_gradients<bf16>(
      "a layer", cast<float>(nn::gelu(nn::Dense<bf16>("layer", 512)(learnt<bf16>("512|512")))),
      of_bf16);
  return batch;
}

}  // namespace

TEST_SUITE("device") {
  TEST_CASE("large products of every layout give what the CPU does") {
    layout_cases().check({}, Device::cpu());
  }
  TEST_CASE("large layers and their gradients give what the CPU does") {
    layer_cases().check({}, Device::cpu());
  }
}

TEST_SUITE("driver") {
  TEST_CASE("the BLAS takes every one of those products, but halves on gfx90a") {
    const auto own_products = [](const Batch& batch) {
      return std::ranges::count_if(
          launches_of(batch.code, batch.precision),
          [](const std::string& launch) { return launch.starts_with("contraction"); });
    };
    CHECK(own_products(layout_cases()) == (tested_device() == Device::gpu(0) ? 1 : 0));
    CHECK(own_products(layer_cases()) == 0);
  }

  TEST_CASE("the BLAS gets as much of an epilogue as it has, and as the precision allows") {
    const Tensor<bf16> biased = dense<bf16>();
    CHECK(launches_of(forward(nn::gelu(biased)), Precision::fast) ==
          Texts{"product of 256×512×512 in bf16, bias, GELU, to bf16"});
    CHECK(launches_of({forward(biased), forward(nn::gelu(biased))}, Precision::fast) ==
          Texts{"product of 256×512×512 in bf16, bias, to bf16", "pointwise, vectors of 8"});
    CHECK(launches_of(forward(relu(dense<float>())), Precision::fast) ==
          Texts{"product of 256×512×512 in TF32, bias, ReLU, to f32"});
    CHECK(driver().blas_rounds_floats);
    CHECK(launches_of(forward(relu(dense<float>()))) ==
          Texts{"product of 256×512×512 in f32, bias, to f32", "pointwise, vectors of 4"});
    CHECK_FALSE(driver().blas_rounds_floats);
    CHECK(launches_of(forward(dense<double>())) ==
          Texts{"product of 256×512×512 in f64, to f64", "pointwise, vectors of 2"});
  }

  TEST_CASE("Weft's kernel serves for semirings, for what the BLAS refuses, and if it is off") {
    const auto is_own = [](const Code& code) {
      return launches_of(code).front().starts_with("contraction of");
    };
    const Code product = forward(large_product<float>());
    CHECK_FALSE(is_own(product));
    CHECK(is_own(forward(einsum("ik,kj->ij", given({512, 511}), given({511, 256})))));
    CHECK(is_own(forward(amax(given({512, 1, 512}) + given({256, 512}), -1))));

    driver().blas_refuses = true;
    CHECK(is_own(product));
    driver().blas_refuses = false;

    setenv("WEFT_BLAS", "0", 1);
    CHECK(is_own(product));
    setenv("WEFT_BLAS", "no", 1);
    CHECK_ERROR("WEFT_BLAS is \"no\": write 0 or 1", is_own(product));
    unsetenv("WEFT_BLAS");
  }

  TEST_CASE("a call of the BLAS is replayed in the graph, and its failure is named") {
    const Tensor<float> total = state("total", zeros({512, 256})), product = large_product<float>();
    const Routine step = compile(assign<"=+">(total, product), tested_device());
    break_next("hipblasLtMatmul", 13);
    CHECK_ERROR("blasLtMatmul failed", step());
    const auto four_steps = [&] {
      for (int i = 0; i < 4; ++i) step();
    };
    CHECK(calls_in("hipblasLtMatmul", four_steps) == 2);
    compile(forward(product), Device::cpu())();
    CHECK(distance(total.value(), 4 * product.value()) < Batch::of_floats);
  }

  TEST_CASE("after a bad index, the BLAS changes no parameter, in that routine or in another") {
    const Tensor<int> row = state("row", zeros<int>({1}));
    const Tensor<float> weights = state("weights", zeros({512, 256}));
    const Code bad = forward(take(given({3}), 0, row + 3)),
               product = assign<"=:">(weights, large_product<float>());
    const Routine both = compile({bad, product}, tested_device()),
                  first = compile(bad, tested_device()), second = compile(product, tested_device());
    both();
    CHECK_ERROR("index 3", synchronise(tested_device()));
    first();
    CHECK_ERROR("index 3", second());
    CHECK(amax(abs(weights.value())).item() == 0);
  }
}

TEST_SUITE("scenarios") {
  TEST_CASE("unsuitable_blas: one that was found is passed over, and one that was named is not") {
    const Code product = forward(large_product<float>());
    CHECK(explain(compile(product, Device::gpu(0))).find("contraction of") != std::string::npos);
    CHECK_ERROR("cublasLtCreate failed", compile(product, Device::gpu(2)));
  }
}

}  // namespace on_gpu
