// Reads queries and their answers from a table, as a spreadsheet saves it.
#pragma once
#include <weft/core/error.hpp>

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "../text_file.hpp"

namespace samples {

struct Table {
  using Row = std::vector<std::string>;

  /// Empty rows too, so that their numbers are the spreadsheet's.
  std::vector<Row> rows{{}};
  /// If not, its last row has a quote that isn't closed, or one inside a cell that isn't doubled.
  bool is_whole = false;

  Table(std::string_view text, char separator, char quote = '"') {
    csv_parser parser{};
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL);
    csv_set_delim(&parser, separator);
    csv_set_quote(&parser, quote);
    const auto add_cell = [](void* cell, std::size_t size, void* self) {
      static_cast<Table*>(self)->rows.back().emplace_back(static_cast<const char*>(cell), size);
    };
    const auto end_row = [](int /*end*/, void* self) {
      static_cast<Table*>(self)->rows.emplace_back();
    };
    is_whole =
        csv_parse(&parser, text.data(), text.size(), add_cell, end_row, this) == text.size() &&
        csv_fini(&parser, add_cell, end_row, this) == 0;
    csv_free(&parser);
  }
};

/// The row's size if it has no such cell.
inline std::size_t column_called(const Table::Row& row, std::string_view name) {
  const auto has_name = [&](const std::string& cell) { return boost::iequals(cell, name); };
  return std::ranges::find_if(row, has_name) - row.begin();
}

/// Each query, and then its answer.
inline std::vector<std::string> pairs_below(const Table& table, std::size_t header,
                                            const std::string& path) {
  const auto failure = [&](std::size_t row, std::string_view cause) {
    return weft::Error(fmt::format("{}: row {} {}", path, row + 1, cause));
  };
  if (!table.is_whole) {
    throw failure(table.rows.size() - 1,
                  "has a stray quote; put the cell in quotes, and double those inside it");
  }
  const Table::Row& names = table.rows[header];
  std::vector<std::string> texts;
  for (std::size_t at = header + 1; at < table.rows.size(); ++at) {
    const Table::Row& row = table.rows[at];
    if (std::ranges::all_of(row, &std::string::empty)) continue;
    for (std::size_t column = names.size(); column < row.size(); ++column) {
      if (!row[column].empty())
        throw failure(at, "has more cells than the header; put a text with a separator in quotes");
    }
    for (const char* name : {"query", "answer"}) {
      const std::size_t column = column_called(names, name);
      if (column >= row.size() || row[column].empty())
        throw failure(at, fmt::format("has no {}", name));
      texts.push_back(row[column]);
    }
  }
  if (texts.size() < 4) throw weft::Error(path + ": needs at least two pairs, to tell them apart");
  return texts;
}

/// The header has the cells `query` and `answer`, and shows what separates cells.
inline std::vector<std::string> read_pairs(const std::string& path) {
  const std::string text = read_text(path);
  for (const char separator : {',', ';', '\t'}) {
    Table table(text, separator);
    // Some programs quote nothing between tabs.
    if (!table.is_whole && separator == '\t') table = Table(text, separator, '\0');
    for (std::size_t at = 0; at < table.rows.size(); ++at) {
      const Table::Row& row = table.rows[at];
      if (std::max(column_called(row, "query"), column_called(row, "answer")) < row.size())
        return pairs_below(table, at, path);
    }
  }
  throw weft::Error(path +
                    ": needs a header row with the cells query and answer, between commas, "
                    "semicolons or tabs, and with no stray quote above it");
}

}  // namespace samples
