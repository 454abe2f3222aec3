// The `weft` command's arguments, and its exit codes.
#include <weft/core/error.hpp>
#include <weft/view/values.hpp>
#include "dsl/command/commands.hpp"
#include "dsl/io/tensor_file.hpp"

#include <CLI/CLI.hpp>

#include <iostream>
#include <limits>

namespace weft::detail::command {
namespace {

constexpr int failure = 1, bad_usage = 2;

struct Printing {
  void add_options(CLI::App& command, bool& literals) {
    command.add_option("--precision", options.precision, "Digits after the point")
        ->check(CLI::Range(0, max_precision).description(""))
        ->capture_default_str();
    command.add_flag("--all", everything, "Print every element of a large tensor");
    command.add_flag("--inline", literals, "Print exact literals, which a program can read back");
  }
  void apply() {
    if (everything) options.threshold = std::numeric_limits<std::int64_t>::max();
    set_print_options(options);
  }

  PrintOptions options;
  bool everything = false;
};

CLI::App* add_eval(CLI::App& app, EvalOptions& options) {
  CLI::App* command = app.add_subcommand("eval", "Run a text program, and print its values");
  const auto into = [](std::optional<std::string>& field) {
    return [&field](const std::string& text) { field = text; };
  };
  CLI::Option* program = command->add_option_function<std::string>(
      "PROGRAM", into(options.program), "Its text or its file; by default, standard input");
  command->add_option_function<std::string>("-f,--file", into(options.file), "The program's file")
      ->excludes(program);
  const auto set_type = [&options](const std::string& name) {
    const Type type = options.settings.type = io::type_named(name);
    if (type == Type::none || type == Type::boolean || type == Type::u4x32 || is_quantised(type)) {
      throw CLI::ValidationError("--type", name + " isn't a type of numbers, such as f64 or i32");
    }
  };
  command->add_option_function<std::string>("--type", set_type, "The type of literals")
      ->default_str("f32");
  command->add_option("--seed", options.seed, "The seed of random values")->capture_default_str();
  const auto set_device = [&options](const std::string& name) {
    try {
      options.device = parse_device(name);
    } catch (const Error& error) {
      throw CLI::ValidationError("--device", error.what());
    }
  };
  command->add_option_function<std::string>("--device", set_device,
                                            "cpu, cpu:THREADS, reference, gpu or gpu:INDEX");
  command->add_flag("--trace", options.traces, "Log each op, with statistics, to standard error");
  command->footer(R"(Example: weft eval 'x = [1, 2, 3]; y = x +* "i;i=>" x; y; grad(y, x)')");
  return command;
}

CLI::App* add_check(CLI::App& app, CheckOptions& options) {
  CLI::App* command = app.add_subcommand("check", "Say what a spec does, and what it costs");
  command->add_option("SPEC", options.spec, "Weft's, NumPy's or einops's")->required();
  command->add_option("SHAPE", options.shapes, "One for each operand, such as 2,3 or '8|3->4'");
  std::vector<std::string> functions;
  for (const SpecFunction& function : checkable_functions()) functions.emplace_back(function.name);
  command->add_option("--as", options.function, "The function that is given the spec")
      ->check(CLI::IsMember(functions))
      ->capture_default_str();
  command->add_option("--dim", options.dims, "An axis's extent, as in k=3")
      ->allow_extra_args(false);
  command->footer("Example: weft check 'ij;jk=>ik' 2,3 3,4");
  return command;
}

CLI::App* add_show(CLI::App& app, ShowOptions& options) {
  CLI::App* command = app.add_subcommand("show", "Print what a tensor file holds");
  command->add_option("FILE", options.path, "A .npy, .npz, safetensors or IDX file")->required();
  command->add_option("NAME", options.names, "The tensors to print; by default, all");
  command->add_flag("--list", options.lists_only, "Print names, types and shapes, but no values");
  return command;
}

/// Last first, as CLI11 takes them. A space keeps it from taking `-exp(1)` or `->3` for options.
std::vector<std::string> arguments_of(int count, char** values) {
  std::vector<std::string> arguments;
  for (int i = count - 1; i > 0; --i) {
    const std::string text = values[i];
    const bool is_value = text.size() > 1 && text[0] == '-' && text[1] != '-' &&
                          (text.size() > 2 || !is_letter(text[1]));
    arguments.push_back(is_value ? ' ' + text : text);
  }
  return arguments;
}

int run_command(int count, char** values) {
  CLI::App app("Runs tensor programs, explains specs and prints tensor files.", "weft");
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  app.require_subcommand(0, 1);
  EvalOptions evaluating;
  CheckOptions checking;
  ShowOptions showing;
  Printing printing;
  CLI::App* const eval_command = add_eval(app, evaluating);
  CLI::App* const check_command = add_check(app, checking);
  CLI::App* const show_command = add_show(app, showing);
  CLI::App* const devices_command = app.add_subcommand("devices", "List the CPU and the GPUs");
  printing.add_options(*eval_command, evaluating.settings.literals);
  printing.add_options(*show_command, showing.literals);

  try {
    app.parse(arguments_of(count, values));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : bad_usage;
  }
  printing.apply();
  if (*eval_command) {
    eval(evaluating);
  } else if (*check_command) {
    check(checking);
  } else if (*show_command) {
    show(showing);
  } else if (*devices_command) {
    std::cout << describe_devices();
  } else {
    std::cerr << app.help();
    return bad_usage;
  }
  return 0;
}

}  // namespace
}  // namespace weft::detail::command

int main(int count, char** values) {
  using namespace weft::detail::command;
  try {
    const int status = run_command(count, values);
    if (!std::cout.flush()) throw weft::Error("can't write to standard output");
    return status;
  } catch (const std::bad_alloc&) {
    std::cerr << "weft: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "weft: " << error.what() << '\n';
  }
  return failure;
}
