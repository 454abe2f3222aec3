// Each way in which a graph or a routine can be large.
#include "models.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using weft::Code;
using Real = weft::Tensor<float>;

void train_once(const Real& loss) {
  weft::run({backprop(loss), weft::nn::adamw(parameters(loss))});
}
Real small_param() { return weft::param("p", weft::ones({16})); }

Real chain_of(int nodes) {
  Real x = small_param();
  for (int i = 0; i < nodes / 2; ++i) x = sin(x) + x;
  return x;
}

void plan_chain(int nodes) { compile(forward(chain_of(nodes))); }
void differentiate_chain(int nodes) { run(backprop(chain_of(nodes))); }

void inferred_layers(int count) {
  Real x = constant(normal("8|16"));
  for (int i = 0; i < count; ++i)
    x = relu(weft::param("w", {.square = true}) * x + weft::param("b"));
  train_once(sum(x));
}

void transformer_blocks(int count) {
  Real x = constant(normal("8,128|128"));
  for (int i = 0; i < count; ++i) x = weft::nn::TransformerBlock("block", 128, {.heads = 4})(x);
  train_once(sum(x));
}

void recurrent_steps(int count) {
  const Real w = weft::param("w", normal("16->16", 0.1)), inputs = constant(normal({count, 16}));
  Real h = small_param();
  for (int t = 0; t < count; ++t) h = tanh(w * h + select(inputs, 0, t));
  train_once(sum(h));
}

void many_parameters(int count) {
  Real total = small_param();
  for (int i = 1; i < count; ++i) total = total + pow(small_param(), 2);
  train_once(sum(total));
}

void stacked_tensors(int count) {
  std::vector<Real> parts(count);
  for (Real& part : parts) part = sin(small_param());
  run(backprop(sum(stack(parts))));
}

void assignments(int count) {
  const Real x = small_param();
  Code code;
  for (int i = 0; i < count; ++i) code += weft::assign<"=+">(x, sin(x));
  run(code);
}

void backward_passes(int count) {
  const Real w = small_param();
  Code code;
  for (int i = 0; i < count; ++i)
    code += backprop(sum(sin(mul(w, constant(normal({16}))))), {.accumulate = true});
  run(code);
}

void borrowed_views(int count) {
  std::vector<float> memory(count + 16);
  Real total = small_param();
  for (int i = 0; i < count; ++i) total = total + constant(weft::view_of(&memory[i], {16}));
  run(forward(total));
}

void batch_sizes(int count) {
  const Real x = weft::input("x", "b|64"), w = weft::param("w", normal("64->64"));
  const weft::Routine step = compile(backprop(sum(w * tanh(w * x))));
  for (int i = 0; i < count; ++i) {
    x.set(weft::ones({10'000 + i, 64}));
    step();
  }
}

void elements(int count) {
  const Real x = weft::param("x", normal({count / 1000, 1000}));
  train_once(sum(cumsum(weft::nn::softmax(x), 0)));
}

template <void (*Work)(int)>
Call timed(int size) {
  return [size] { Work(size); };
}

}  // namespace

std::vector<Job> graph_jobs() {
  return {{"Nodes in a chain, planned", 100'000, timed<plan_chain>},
          {"The same, with a backward pass", 100'000, timed<differentiate_chain>},
          {"Layers whose shapes are inferred", 100, timed<inferred_layers>},
          {"Transformer blocks", 12, timed<transformer_blocks>},
          {"Steps of an unrolled recurrence", 1000, timed<recurrent_steps>},
          {"Parameters", 1000, timed<many_parameters>},
          {"Tensors in one `stack`", 1000, timed<stacked_tensors>},
          {"Assignments in one routine", 10'000, timed<assignments>},
          {"Backward passes in one routine", 100, timed<backward_passes>},
          {"Overlapping views of your memory", 2000, timed<borrowed_views>},
          {"Batch sizes given to one routine", 30, timed<batch_sizes>},
          {"Elements", 2'000'000, timed<elements>}};
}

}  // namespace bench
