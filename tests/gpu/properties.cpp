// The generators of the CPU's property tests, on a GPU.
#include "batch.hpp"
#include "support/identities.hpp"
#include "support/random_program.hpp"
#include "support/random_spec.hpp"

namespace on_gpu {

TEST_SUITE("device") {
  TEST_CASE("random specs, and their gradients, give what the reference does") {
    std::vector<Batch> batches(1);
    int drawn_so_far = 0;
    for_all(40, [&] {
      const bool is_tropical = pick(0, 3) == 0;
      const RandomSpec drawn(pick(1, is_tropical ? 2 : 3), 19);
      if (++drawn_so_far % 50 == 0) batches.emplace_back();
      if (pick(0, 2) > 0) {
        std::vector<Tensor<double>> strided;
        for (const Array<double>& value : drawn.values) strided.push_back(constant(value));
        return batches.back().add(drawn.spec, contract_all(drawn, strided, is_tropical), 1e-12);
      }
      std::vector<Tensor<float>> params;
      for (const Array<double>& value : drawn.values)
        params.push_back(param("p", Array<float>(cast<float>(value))));
      batches.back().add_with_gradients(drawn.spec, contract_all(drawn, params, is_tropical), 1e-4);
    });
    for (const Batch& batch : batches) batch.check();
  }

  TEST_CASE("random programs give what the reference does") {
    for_all(6, [] {
      const RandomProgram program(pick(0, 1) == 0 ? pick(8, 37) : pick(1, 9));
      const auto got = program.outcome(tested_device()),
                 expected = program.outcome(Device::reference());
      for (std::size_t i = 0; i < got.size(); ++i) {
        if (distance(got[i], expected[i]) > 1e-9)
          demand(false, fmt::format("value {} of\n{}", i,
                                    explain(compile(program.code, tested_device()))));
      }
    });
  }

  TEST_CASE("both modes of a derivative agree, and a vmap is a loop") {
    for_all(2, [] {
      demand_both_modes_agree(tested_device());
      demand_vmap_is_a_loop(tested_device());
    });
  }

  TEST_CASE("a scan is its unrolling") {
    for_all(1, [] { demand_scan_is_its_unrolling(tested_device()); });
  }
}

}  // namespace on_gpu
