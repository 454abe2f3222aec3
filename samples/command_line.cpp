// Compiled once for all samples, since CLI11 takes longer to compile than most of them.
#include "command_line.hpp"

#include <weft/run/device.hpp>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <exception>
#include <filesystem>
#include <iostream>
#include <limits>

namespace samples {
namespace {

/// CLI11 would take 0100 for octal.
std::string without_leading_zeros(std::string count) {
  return count.erase(0, std::min(count.find_first_not_of('0'), count.size() - 1));
}

void add_argument(CLI::App& app, const Argument& argument) {
  CLI::Option* option =
      std::visit([&](auto* value) { return app.add_option(argument.name, *value, argument.help); },
                 argument.value);
  option->required(argument.required);
  // A seed's default is drawn anew for each run.
  if (!std::holds_alternative<std::uint64_t*>(argument.value)) option->capture_default_str();
  if (std::holds_alternative<int*>(argument.value)) {
    option->transform(without_leading_zeros)
        ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""));
  }
}

}  // namespace

int run_sample(int argc, char** argv, const char* purpose,
               std::initializer_list<Argument> arguments, const std::function<void()>& sample) try {
  CLI::App app(purpose, std::filesystem::path(argv[0]).filename());
  std::string device = to_string(weft::default_device());
  for (const Argument& argument : arguments) add_argument(app, argument);
  add_argument(app, {"--device", &device, "cpu, cpu:THREADS, gpu or gpu:INDEX"});
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const weft::DeviceScope scope(weft::parse_device(device));
  sample();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

}  // namespace samples
