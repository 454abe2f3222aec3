// What gdb.sh looks at. Each comment of the form `// name: text` is what GDB must print.
#include <weft/weft.hpp>

#include <csignal>

using namespace weft;

int main() {
  const Shape rows{"n,t<=8|rgb=3->4"}, none;
  // rows: Shape n,t<=8|rgb=3->4
  // none: Shape ()

  const Array<float> matrix = parse_array("[(1, 2.5, -3), (4, nan, inf)]"), empty;
  const Array<float> view = flip(matrix, -1), huge = expand(scalar(7.F), {1'000'000'000});
  const Array<float>& reference = matrix;
  // matrix: Array<f32> 3->2 = [[1, 2.5, -3], [4, nan, inf]]
  // reference: Array<f32> 3->2 = [[1, 2.5, -3], [4, nan, inf]]
  // view: Array<f32> 3->2 = [[-3, 2.5, 1], [inf, nan, 4]]
  // huge: Array<f32> 1000000000 = [7, 7, 7, ..., 7, 7, 7]
  // empty: Array that holds nothing

  const auto brain = parse_array<bf16>("-1.5");
  const auto byte = parse_array<f8e4m3>("[1, -448, 0.015625, nan]");
  const auto nibbles = parse_array<i4>("[-8, 7, -1]");
  const auto codes = parse_array<qu8>("[-1, 2]", {.scale = 0.5, .zero_point = 10});
  const auto truths = parse_array<bool>("[true, false]");
  const Array<std::complex<float>> waves(Shape{1}, {{1, -2}});
  // brain: Array<bf16> () = -1.5
  // byte: Array<f8e4m3> 4 = [1, -448, 0.015625, nan]
  // nibbles: Array<i4> 3 = [-8, 7, -1]
  // codes: Array<qu8> 2 = [-1, 2]
  // truths: Array<bool> 2 = [true, false]
  // waves: Array<c32> 1 = [1-2j]

  const Tensor<float> w = param("w", parse_array("[-1, 2]")), open = param("open");
  const Tensor<float> fused = relu(w), total = sum(fused), later = -total;
  run(forward(total));
  // w: Tensor<f32> #1 w dims 2 = [-1, 2]
  // open: Tensor<f32> #2 open dims <not inferred yet> = <not-in-yet>
  // fused: Tensor<f32> #3 relu dims 2 = <virtual>
  // total: Tensor<f32> #4 sum dims () = 2
  // later: Tensor<f32> #5 neg dims () = <not-in-yet>

  static_cast<void>(reference);
  std::raise(SIGTRAP);
}
