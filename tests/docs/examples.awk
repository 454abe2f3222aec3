# Turns a page's examples into files in `folder`: page.cpp, the text that it must print, and for
# an example that must not compile, refused.cpp and its error.
#
# The ```cpp blocks are one function, but #include lines and a block that starts with "struct" come
# before it. Each ```output block is what the code since the last one prints. A block that an
# ```error block follows is refused with that error. In a table, a cell under "Weft" is statements
# and then a value, and the cell beside it under "Gives" is that value, or "An error".
# With `scoped`, each block stands alone.

function program(statements) {
  return "#include \"prelude.hpp\"\nusing namespace weft;\n" top "int main() {{\n" statements "}}"
}

function take_block() {
  if (block ~ /^struct /) top = top block
  else if (block != "") body = body (scoped ? "}{\n" : "") block
  block = ""
}

function unquoted(cell) {
  gsub(/^ *`?|`? *$/, "", cell)
  gsub(/\001/, "|", cell)
  return cell
}

function take_row(code, result, first) {
  first = match(code, /^([^"]|"[^"]*")*; /) ? RLENGTH : 0
  body = body "print_cell(" FNR ", [&] { " substr(code, 1, first)
  body = body "return fmt::format(\"{}\", " substr(code, first + 1) "); });\n"
  print "line " FNR ": " result >(folder "/expected")
}

/^```error$/ {
  print program(body block) >(folder "/refused.cpp")
  block = ""
}
/^```/ {
  if (fence == "") take_block()
  if (fence == "```output") {
    body = body "fmt::print(\"<checked>\\n\");\n"
    print "<checked>" >(folder "/expected")
  }
  fence = fence == "" ? $0 : ""
  next
}
fence == "```cpp" && /^#include/ { top = top $0 "\n"; next }
fence == "```cpp" { block = block $0 "\n" }
fence == "```output" { print >(folder "/expected") }
fence == "```error" { print >(folder "/error") }

!/^\|/ { has_cells = 0 }
has_cells && !/^\|-/ {
  take_block()
  gsub(/\\\|/, "\001")
  count = split($0, cells, "|")
  take_row(unquoted(cells[count - 2]), unquoted(cells[count - 1]))
}
/\| Weft \| Gives \|$/ { has_cells = 1 }

END {
  take_block()
  print program(body) >(folder "/page.cpp")
}
