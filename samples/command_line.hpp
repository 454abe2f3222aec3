// A sample's command line, and one message for any failure.
#pragma once
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <variant>

namespace samples {

struct Argument {
  /// `STEPS` for one that is given by its place, or `-n,--tokens`.
  const char* name;
  /// It starts with the default. An `int` is a count from 1 up.
  std::variant<std::string*, int*, double*, std::uint64_t*> value;
  const char* help;
  bool required = false;
};

/// Reads the arguments and `--device`, calls `sample` on that device, and gives the exit status.
int run_sample(int argc, char** argv, const char* purpose,
               std::initializer_list<Argument> arguments, const std::function<void()>& sample);

}  // namespace samples
