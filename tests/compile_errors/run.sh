#!/usr/bin/env bash
# Each case in cases.txt must give exactly one error with its message, and its twin must compile.
# usage: run.sh COMPILER
set -uo pipefail
here=$(dirname "$0")
# shellcheck source=tests/support/tally.sh
source "$here/../support/tally.sh"
read -ra compile <<<"$1 -std=c++20 -Wall -Wextra -Werror $(pkg-config --cflags weft)"

cat >"$work/operands.hpp" <<'CODE'
#include <weft/linalg.hpp>
using namespace weft;
extern Array<float> a, b;
extern Array<int> n;
extern Array<std::complex<float>> z;
extern Tensor<float> t;
extern Array<float, "2,3"> a23;
extern Array<float, "4,3"> a43;
extern StaticArray<float, "2,3"> s23;
extern Tensor<float, "3->4"> w34;
extern Tensor<float, "b|3"> x3;
CODE
"${compile[@]}" -x c++-header "$work/operands.hpp" -o "$work/operands.hpp.gch" || exit 1
compile+=(-fsyntax-only -include "$work/operands.hpp" -x c++ -)

compiles() { "${compile[@]}" <<<"void f() { static_cast<void>($1); }"; }

is_refused() {
  local errors
  # Clang shows a message in pieces, which are joined again here.
  errors=$(compiles "$1" 2>&1 | grep 'error:' | sed -E 's/"\}, [a-z:]*Text<[0-9UL]+>\{"//g; s/\\(["'\''])/\1/g')
  echo "$errors"
  [[ $(wc -l <<<"$errors") == 1 && $errors == *"$2"* ]]
}

while read -r bad && read -r message && read -r twin; do
  check "$bad is refused with: $message" is_refused "$bad" "$message"
  check "$twin compiles" compiles "$twin"
done < <(grep -v -e '^#' -e '^$' "$here/cases.txt")
report
