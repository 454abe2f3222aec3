// Says what a picture shows, with ResNet-18.
#include <weft/nn.hpp>
#include <weft/view/plot.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "command_line.hpp"
#include "hub/expected_values.hpp"
#include "resnet/model.hpp"
#include "resnet/picture.hpp"

using namespace weft;

namespace {

struct Options {
  samples::ModelFiles files{"timm/resnet18.a1_in1k"};
  std::string picture, expected;
};

struct Config {
  explicit Config(const nlohmann::json& json)
      : preparation(json.at("pretrained_cfg")),
        classes(samples::count_at(json, "num_classes")),
        names(json.value("label_names", std::vector<std::string>())) {
    samples::require_setting(json, "architecture", "resnet18");
  }

  samples::Preparation preparation;
  std::int64_t classes;
  std::vector<std::string> names;
};

/// timm's files don't name ImageNet's classes, but the settings of this other model do.
std::vector<std::string> imagenet_names() {
  const std::string path = samples::download("microsoft/resnet-50", "config.json");
  return samples::read_json(path, [](const nlohmann::json& json) {
    const nlohmann::json& labels = json.at("id2label");
    std::vector<std::string> names(labels.size());
    for (std::size_t i = 0; i < names.size(); ++i) names[i] = labels.at(std::to_string(i));
    return names;
  });
}

void print_likeliest(const Array<float>& logits, const std::vector<std::string>& names) {
  const Array<float> chances = nn::softmax(logits);
  const auto likeliest = top_k(chances, std::min<std::int64_t>(5, chances.size())).indices;
  for (const std::int64_t best : likeliest.to_vector()) {
    fmt::print("{:5.1f}%  class {}{}\n", 100 * chances(best), best,
               best < std::ssize(names) ? ": " + names[best] : "");
  }
}

void classify(const Options& options) {
  const Array<std::uint8_t> picture = samples::load_picture(options.picture);
  Config config = samples::read_json(options.files["config.json"],
                                     [](const auto& json) { return Config(json); });
  if (config.names.empty() && options.files.folder.empty()) config.names = imagenet_names();

  const Array<float> crop = config.preparation.crop(picture);
  const Array<float> logits =
      eval(samples::resnet(constant(config.preparation.normalise(crop)), config.classes,
                           Safetensors(options.files["model.safetensors"])));

  const Array<float> brightness = einsum<"yxc,c->yx">(crop, array_of({0.299, 0.587, 0.114}));
  print(Plot(options.picture).image(brightness, Interval{0, 1}));
  print_likeliest(logits, config.names);
  if (!options.expected.empty()) samples::expect_values(logits, options.expected);
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  return samples::run_sample(argc, argv, "Says what a picture shows, with ResNet-18.",
                             {{.name = "PICTURE",
                               .value = &options.picture,
                               .help = "A JPEG, PNG, BMP, GIF or PNM file",
                               .required = true},
                              options.files.argument(),
                              samples::expect_argument(options.expected)},
                             [&] { classify(options); });
}
