// Random specs of every form, held to a direct evaluation that shares no code with the library.
#include "support/random_spec.hpp"

using namespace weft;
using namespace checks;

TEST_CASE("random specs on strided operands give what direct evaluation does, on both back ends") {
  for_all(600, [] {
    const bool is_tropical = pick(0, 3) == 0;
    const RandomSpec drawn(pick(1, is_tropical ? 2 : 4), 19);
    const Array<double> expected = drawn.evaluate(is_tropical);
    for (const Device device : {Device::cpu(), Device::reference()}) {
      const DeviceScope scope(device);
      demand(distance(contract_all(drawn, drawn.values, is_tropical), expected) < 1e-12,
             drawn.spec);
    }
    std::vector<Array<float>> singles;
    for (const Array<double>& value : drawn.values) singles.emplace_back(cast<float>(value));
    demand(distance(contract_all(drawn, singles, is_tropical), expected) < 1e-4,
           "in float: " + drawn.spec);
  });
}

TEST_CASE("the gradients of random specs agree with finite differences") {
  for_all(250, [] {
    const bool is_tropical = pick(0, 3) == 0;
    const RandomSpec drawn(pick(1, is_tropical ? 2 : 4), 3);
    std::vector<Tensor<double>> params;
    for (const Array<double>& value : drawn.values) params.push_back(param("p", value));
    // Cells that nothing writes hold -∞, which has no finite differences.
    demand(gradient_error(
               maximum(contract_all(drawn, params, is_tropical), -1e3 * !is_tropical - 9)) < 1e-5,
           drawn.spec);
  });
}

TEST_CASE(
    "concatenating random parts and slicing them out again is the identity, with its gradient") {
  for_all(60, [] {
    const int rows = pick(1, 5), left = pick(0, 4), right = pick(1, 20);
    const Tensor<double> a = param("a", random_array({rows, left}, 1)),
                         b = param("b", random_array({right, rows}, 2));
    const Tensor<double> joined = concat<"r,a;b,r=>r,a^1^b">(a, b);
    demand(distance(eval(einsum<"r,a^1^b=>b,r">(joined, dim<"a">(left))), b.value()) == 0,
           "the second part");
    demand(distance(eval(einsum<"r,a^b=>r,a">(joined, dim<"a">(left))), a.value()) == 0,
           "the first part");
    demand(eval(amax(abs(select(joined, 1, left)))).item() == 0, "the gap");
    demand(gradient_error(tanh(joined)) < 1e-6, "the gradient");
  });
}
