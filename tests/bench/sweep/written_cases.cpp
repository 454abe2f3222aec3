// The sweep's cases that are written in C++. everyday.py has their inputs and their peers.
#include <weft/nn.hpp>

#include <memory>

#include "trial.hpp"

namespace sweep {
namespace {

using namespace weft;
using Floats = Array<float>;

template <auto Layer>
Trial of_layer(const Request& request) {
  const Leaves leaves(request);
  return leaves.trial_of(Layer(leaves));
}

/// The statement takes the inputs in the order of their names, and makes a new array in each call.
template <auto Statement>
Trial of_statement(const Request& request) {
  std::vector<Floats> inputs;
  for (const std::string& name : request.inputs.names()) inputs.push_back(request.inputs.get(name));
  return {[inputs] { Statement(inputs); },
          [inputs] { return std::vector<NamedArray>{{"y", Statement(inputs)}}; }};
}

Tensor<float> examples(const Leaves& in) { return as_batch(in.get("a")); }

Tensor<float> max_pool(const Leaves& in) {
  return nn::max_pool(examples(in), {3, 2, nn::Padding::same});
}

Tensor<float> cross_entropy(const Leaves& in) {
  return nn::cross_entropy(in.get("a"), in.get<std::int64_t>("b"));
}

Tensor<float> word_head(const Leaves& in) {
  return nn::cross_entropy(einsum<"td,vd->tv">(in.get("a"), in.get("b")),
                           in.get<std::int64_t>("c"));
}

Tensor<float> batch_norm(const Leaves& in) {
  nn::Pass pass{nn::Mode::training};
  nn::BatchNorm norm("norm", in.get("b").shape()[0]);
  norm.gain = in.get("b");
  norm.bias = in.get("c");
  return norm(examples(in), pass);
}

Tensor<float> layer_norm(const Leaves& in) {
  nn::LayerNorm norm("norm");
  norm.gain = in.get("b");
  norm.bias = in.get("c");
  return norm(examples(in));
}

Tensor<float> dropout(const Leaves& in) {
  nn::Pass pass{nn::Mode::training};
  return nn::Dropout("dropout", 0.1)(examples(in), pass);
}

Tensor<float> softmax_of_columns(const Leaves& in) { return nn::softmax(in.get("a"), 0); }

Tensor<float> histogram(const Leaves& in) {
  return scatter_add(in.get("a"), 0, in.get<std::int64_t>("b"), in.get("c"));
}

Tensor<float> normal_values(const Leaves& in) {
  return random_normal(in.get("a").shape(), state<int>("key", Shape()));
}

Tensor<float> quantised_weights(const Leaves& in) {
  const Tensor<qi8> weights = constant(quantise<qi8>(in.get("b").value(), {.scale = 1}));
  return einsum<"ij,kj->ik">(in.get("a"), weights);
}

/// A tensor with room for twice as many rows as the input has, which it starts with.
Tensor<float> with_room(const Floats& rows, std::string_view length) {
  const Axis first[] = {{2 * rows.shape()[0], {}, length}};
  Tensor<float> tensor = state<float>("rows", Shape(first, {}, rows.shape().axes().subspan(1)));
  tensor.set(Floats(join({rows, rows}, 0)));
  return tensor;
}

Trial at_lengths(const Tensor<float>& y, const std::map<std::string_view, std::int64_t>& lengths) {
  Routine routine = compile(forward(y));
  for (const auto& [name, length] : lengths) routine.set_length(name, length);
  return {routine, [y] { return std::vector<NamedArray>{{"y", y.value()}}; },
          [routine] { return fmt::format("{}", explain(routine)); }};
}

Trial attention_at_a_length(const Request& request) {
  const Floats queries = request.inputs.get("a");
  return at_lengths(nn::attend(as_batch(constant(queries)), with_room(request.inputs.get("b"), "t"),
                               with_room(request.inputs.get("c"), "t"), nn::sees_the_past),
                    {{"t", queries.shape()[0]}});
}

Trial product_at_two_lengths(const Request& request) {
  const Floats a = request.inputs.get("a");
  const Axis rows[] = {{a.shape()[0], {}, "s"}, {a.shape()[1], {}, "t"}};
  Tensor<float> x = state<float>("x", Shape(rows, {}, a.shape().axes().subspan(2)));
  x.set(a);
  return at_lengths(einsum<"s,t|j;j,k=>s,t|k">(x, constant(request.inputs.get("b"))),
                    {{"s", a.shape()[0]}, {"t", a.shape()[1]}});
}

using Inputs = const std::vector<Floats>&;
Floats added(Inputs x) { return x[0] + x[1]; }
Floats shifted_sum(Inputs x) { return slice(x[0], 0, {1}) + 2 * slice(x[1], 0, {0, -1}); }
Floats running_sums(Inputs x) { return cumsum(x[0]); }
Floats stacked(Inputs x) { return stack(x); }
Floats multiplied(Inputs x) { return einsum<"ij,jk->ik">(x[0], x[1]); }
Floats row_sums(Inputs x) { return sum(x[0], 1); }
Array<std::int64_t> row_places(Inputs x) { return argmax(x[0], 1); }
Floats row_added(Inputs x) { return select(x[0], 0, 1) + x[1]; }
Floats joined(Inputs x) { return join({x[0], x[1]}, 0); }

}  // namespace

const std::map<std::string, Trial (*)(const Request&)>& written_cases() {
  static const std::map<std::string, Trial (*)(const Request&)> all{
      {"max_pool", of_layer<max_pool>},
      {"cross_entropy", of_layer<cross_entropy>},
      {"word_head", of_layer<word_head>},
      {"batch_norm", of_layer<batch_norm>},
      {"layer_norm", of_layer<layer_norm>},
      {"dropout", of_layer<dropout>},
      {"softmax_of_columns", of_layer<softmax_of_columns>},
      {"histogram", of_layer<histogram>},
      {"normal_values", of_layer<normal_values>},
      {"quantised_weights", of_layer<quantised_weights>},
      {"attention_at_a_length", attention_at_a_length},
      {"product_at_two_lengths", product_at_two_lengths},
      {"added", of_statement<added>},
      {"shifted_sum", of_statement<shifted_sum>},
      {"running_sums", of_statement<running_sums>},
      {"stacked", of_statement<stacked>},
      {"multiplied", of_statement<multiplied>},
      {"row_sums", of_statement<row_sums>},
      {"row_places", of_statement<row_places>},
      {"row_added", of_statement<row_added>},
      {"joined", of_statement<joined>}};
  return all;
}

}  // namespace sweep
