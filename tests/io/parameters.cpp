// Weights by label, to and from plain files.
#include <weft/nn.hpp>
#include "scratch.hpp"

namespace weft::io_tests {

TEST_CASE("parameters load by renamed labels, in other rows and types, into routines") {
  const Scratch folder;
  const std::string path = folder / "weights.safetensors";
  const Array<bf16> weight = cast<bf16>(reshape(arange(6), {2, 3}));
  save_safetensors(path, {{"fc.w", weight}, {"fc.b", array_of<double>({1, 2})}});
  const auto rename = [](const std::string& label) { return "fc" + label.substr(label.find('.')); };
  const nn::Dense used("used", 2), unused("unused", 2);
  const Tensor<float> y = used(constant(ones({3})));
  const Routine routine = compile(forward(y));
  load_parameters(Safetensors(path), parameters(y), rename);
  routine();
  CHECK(y.value().to_vector() == std::vector<float>{4, 14});
  load_parameters(Safetensors(path), {unused.weights, unused.bias}, rename);
  CHECK(shape_text(unused.weights) == "3->2");

  const auto open = nn::layer("open", [](const auto& x) { return param("w") * x + param("b"); });
  const Tensor<float> as_wide_as_the_file = open(constant(ones({3})));
  load_parameters(Safetensors(path), open.tensors(), rename);
  CHECK(eval(as_wide_as_the_file).to_vector() == std::vector<float>{4, 14});

  save_parameters(path, {parameters(y), state("count", scalar(7))});
  const Safetensors saved(path);
  CHECK(saved.names() == std::vector<std::string>{"count", "used.b", "used.w"});
  CHECK(saved.get("used.w").to_vector() == std::vector<float>{0, 1, 2, 3, 4, 5});
}

TEST_CASE("weights that don't match are all listed, and nothing changes") {
  const Scratch folder;
  const std::string path = folder / "weights.safetensors";
  save_safetensors(path, {{"good", ones({2})},
                          {"turned", ones({3, 2})},
                          {"whole", ones<int>({2})},
                          {"head.w", ones({2})}});
  const Safetensors file(path);
  const Tensor<float> good = param("good", zeros({2})), turned = param("turned", zeros({2, 3})),
                      whole = param("whole", zeros({2})), lone = param("lone", zeros({2}));
  const std::string error = error_of([&] { load_parameters(file, {good, turned, whole, lone}); });
  for (const char* part :
       {"weights.safetensors: the file's", "only the model has \"lone\"",
        "only the file has \"head.w\"",
        "\"turned\" is f32 of shape 3,2 in the file, but f32 of shape 2,3", "\"whole\" is i32"})
    check_says(error, part);
  CHECK(good.value()(0) == 0);
  CHECK_THROWS(load_parameters(file, {good, param("turned", {.square = true})}, {}, {{"*"}}));
  CHECK(good.value()(0) == 0);
  load_parameters(file, good, {}, {.unused = {"head.*", "turned", "*ole"}});
  CHECK(good.value()(0) == 1);
  check_says(error_of([&] { save_parameters(path, {good, param("good", zeros({2}))}); }),
             "would both be \"good\"");
  check_says(error_of([&] { save_parameters(path, constant(ones({2}))); }),
             "is neither a parameter nor state");
}

}  // namespace weft::io_tests
