#include <fstream>
#include <sstream>

#include "support/checks.hpp"

TEST_CASE("the manual has the name and the symbol of every row of the op table") {
  std::ostringstream page;
  page << std::ifstream(WEFT_DOCS "/ops.md").rdbuf();
  std::string text = page.str();
  std::erase(text, '\\');
  for (const weft::detail::OpFacts& op : weft::detail::op_facts) {
    for (const std::string_view word : {op.name, op.symbol}) {
      CAPTURE(word);
      CHECK((word.empty() || text.find(fmt::format("`{}`", word)) != std::string::npos));
    }
  }
}
