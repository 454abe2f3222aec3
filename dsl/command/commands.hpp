// What each subcommand of `weft` is given, and does. They write to std::cout, and throw Error.
#pragma once
#include <weft/expr/specs.hpp>
#include <weft/run/device.hpp>
#include "dsl/text/interpreter.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft::detail::command {

struct EvalOptions {
  /// With neither, the program comes from standard input.
  std::optional<std::string> program, file;
  text::Settings settings;
  std::uint64_t seed = 0;
  /// Unset: the default one.
  std::optional<Device> device;
  bool traces = false;
};
void eval(const EvalOptions& options);

struct CheckOptions {
  std::string spec;
  std::vector<std::string> shapes;
  std::string function = "einsum";
  /// Each is `axis=extent`.
  std::vector<std::string> dims;
};
/// Those that `function` may name.
std::vector<SpecFunction> checkable_functions();
void check(const CheckOptions& options);

struct ShowOptions {
  std::string path;
  /// Of the tensors whose values are wanted; none means all.
  std::vector<std::string> names;
  bool lists_only = false, literals = false;
};
void show(const ShowOptions& options);

/// Sentences that say what a spec does.
std::vector<std::string> spec_in_words(const SpecFunction& function, const Spec& spec);
/// The axes of an operand, or of the result, by rows.
std::string side_in_words(const Spec& spec, int side);

/// Indented lines, whose columns line up.
std::string aligned_columns(const std::vector<std::vector<std::string>>& rows);

}  // namespace weft::detail::command
