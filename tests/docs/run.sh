#!/usr/bin/env bash
# Builds the manual's C++ examples against the installed library, as a user would, and runs them.
# A page's ```cpp blocks are one function, but a block that starts with "struct" comes before it.
# Each ```output block must be what the code since the last one prints.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/support/tally.sh
source "$here/../support/tally.sh"
read -ra flags <<<"$(pkg-config --cflags --libs weft) -Wl,-rpath,$(pkg-config --variable=libdir weft)"

extract() {
  awk -v expected="$work/expected" '
    /^```cpp$/ { kind = "start"; next }
    /^```output$/ { kind = "output"; body = body "fmt::print(\"<checked>\\n\");\n"; next }
    /^```/ { if (kind == "output") print "<checked>" >expected; kind = ""; next }
    kind == "start" { kind = /^struct / ? "top" : "body"; if (scoped && kind == "body") body = body "}{\n" }
    kind == "top" || (kind == "body" && /^#include/) { top = top $0 "\n"; next }
    kind == "body" { body = body $0 "\n" }
    kind == "output" { print >expected }
    END {
      print "#include <weft/io.hpp>\n#include <weft/nn.hpp>\n#include <weft/view/plot.hpp>"
      print "#include <weft/view/progress.hpp>\n#include <fmt/format.h>\n#include <iostream>"
      print "using namespace weft;\n" top "int main() {{\n" body "}}"
    }' scoped="$2" "$1"
}

# page FILE OPTIMISATION
page() {
  local scoped=0
  : >"$work/expected"
  # A page that shows no output has examples that stand alone.
  grep -q '^```output$' "$1" || scoped=1
  extract "$1" "$scoped" >"$work/page.cpp"
  g++ -std=c++20 "${@:2}" -Wall -Wextra -Werror -Wno-unused "$work/page.cpp" -o "$work/page" "${flags[@]}" || return
  (cd "$work" && ./page >printed) || return
  ((scoped)) || diff "$work/expected" "$work/printed"
}

check "the README" page "$here/../../README.md" -O2 -march=native
for file in "$here"/../../docs/*.md; do
  if grep -q '^```cpp$' "$file"; then check "$(basename "$file")" page "$file" -O0; fi
done
report
