// `weft show`: a table of a file's tensors, and then their values.
#include <weft/text/literal.hpp>
#include <weft/view/values.hpp>
#include "dsl/command/commands.hpp"
#include "dsl/core/numbers.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/graph/node.hpp"
#include "dsl/io/tensor_file.hpp"

#include <algorithm>
#include <iostream>

namespace weft::detail::command {
namespace {

void show_values(const NodeRef& array, const ShowOptions& options) {
  std::cout << (options.literals ? literal_text(array) : values_text(array, print_options()))
            << '\n';
}

void show_archive(const io::TensorFile& file, const ShowOptions& options) {
  const Archive& archive = *file.archive;
  const std::vector<std::string> names = options.names.empty() ? archive.names() : options.names;
  std::vector<std::vector<std::string>> rows;
  for (const std::string& name : names) {
    const Shape shape = archive.shape(name);
    rows.push_back({name, archive.type_name(name), fmt::format("shape {}", shape),
                    counted(shape.size(), "element")});
  }
  std::cout << fmt::format("{}: {}, {}\n", printable(options.path), file.format,
                           counted(std::ssize(archive.names()), "tensor"));
  for (const auto& [key, value] : file.metadata) {
    std::cout << fmt::format("  metadata {}: {}\n", printable(key), printable(value));
  }
  std::cout << aligned_columns(rows);
  if (options.lists_only) return;
  for (const std::string& name : names) {
    std::cout << '\n' << printable(name) << ":\n";
    if (io::type_named(archive.type_name(name)) == Type::none) {
      std::cout << "Weft has no such element type.\n";
    } else {
      show_values(file.member(name), options);
    }
  }
}

}  // namespace

std::string aligned_columns(const std::vector<std::vector<std::string>>& rows) {
  // A longer field sticks out, since it would otherwise be paid for in every row.
  constexpr int widest_column = 120;
  std::vector<int> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      const int width = display_width(printable(row[i]));
      if (width <= widest_column) widths[i] = std::max(widths[i], width);
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string field = printable(row[i]);
      text += "  " + field +
              (i + 1 < row.size() ? copies(" ", widths[i] - display_width(field)) : "\n");
    }
  }
  return text;
}

void show(const ShowOptions& options) {
  const io::TensorFile file(options.path);
  if (file.archive) return show_archive(file, options);
  if (!options.names.empty()) fail("{} holds one array, which has no name", options.path);
  std::cout << fmt::format("{}: {}, {}, shape {}, {}\n", printable(options.path), file.format,
                           facts(file.array->type).name, file.array->shape,
                           counted(file.array->shape.size(), "element"));
  if (!options.lists_only) show_values(file.array, options);
}

}  // namespace weft::detail::command
