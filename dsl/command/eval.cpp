// `weft eval`: finds the program, or prompts for its statements.
#include <weft/expr/random.hpp>
#include <weft/view/trace.hpp>
#include "dsl/command/commands.hpp"
#include "dsl/core/descriptor.hpp"
#include "dsl/core/file_errors.hpp"
#include "dsl/text/call.hpp"
#include "dsl/text/source.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <iostream>
#include <new>
#include <utility>

namespace weft::detail::command {
namespace {

/// Stops just past the limit, which the interpreter then reports.
std::string read_all(int descriptor) {
  std::string text;
  std::array<char, 1U << 16U> block{};
  while (text.size() <= text::max_text_bytes) {
    const ssize_t count = ::read(descriptor, block.data(), block.size());
    if (count < 0) fail_to("read it");
    if (count == 0) break;
    text.append(block.data(), count);
  }
  return text;
}

/// A stray file called `1` doesn't hide the number.
bool names_file(const std::string& argument) {
  std::error_code ignored;
  return std::ranges::any_of(argument, is_letter) &&
         (argument.ends_with(".weft") || std::filesystem::exists(argument, ignored));
}

void list_functions() {
  std::string line;
  for (const auto& [name, function] : text::callables()) {
    if (line.size() + name.size() >= 80) std::cout << std::exchange(line, {}) << '\n';
    line.append(line.empty() ? "" : " ").append(name);
  }
  std::cout << line << "\nType a function's name to see what it takes.\n";
}

/// An error ends a statement, not the session.
void prompt(text::Interpreter& interpreter) {
  std::cerr << "Type a statement, help for the functions, or exit.\n";
  std::string text, unfinished;
  for (std::string line; std::cerr << (text.empty() ? "> " : ". "), std::getline(std::cin, line);) {
    if (line == "exit" || line == "quit") return;
    if (line == "help" && text.empty()) {
      list_functions();
      continue;
    }
    text += line + '\n';
    try {
      interpreter.run("prompt", text);
    } catch (const text::UnfinishedText& error) {
      unfinished = error.what();
      continue;
    } catch (const Error& error) {
      std::cerr << error.what() << '\n';
    } catch (const std::bad_alloc&) {
      std::cerr << "out of memory\n";
    }
    text.clear();
  }
  std::cerr << '\n';
  if (!text.empty()) throw Error(unfinished);
}

}  // namespace

void eval(const EvalOptions& options) {
  set_seed(options.seed);
  const DeviceScope scope(options.device ? *options.device : default_device());
  std::optional<Trace> trace;
  if (options.traces) trace.emplace(std::cerr);
  text::Interpreter interpreter(options.settings, std::cout);
  const std::string given = options.file.value_or(options.program.value_or("-"));
  if (given == "-") {
    if (isatty(STDIN_FILENO) != 0) return prompt(interpreter);
    interpreter.run("stdin", naming("stdin", [] { return read_all(STDIN_FILENO); }));
  } else if (options.file || names_file(given)) {
    interpreter.run(
        given, naming(given, [&] { return read_all(Descriptor::for_reading(given).number()); }));
  } else {
    interpreter.run("program", std::string_view(given).substr(given.starts_with(" -") ? 1 : 0));
  }
}

}  // namespace weft::detail::command
