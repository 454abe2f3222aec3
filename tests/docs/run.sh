#!/usr/bin/env bash
# Builds the manual's C++ examples against the installed library, as a user would, and runs them.
# examples.awk says how a page is read.
# usage: run.sh [PAGE...]
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/support/tally.sh
source "$here/../support/tally.sh"
# shellcheck source=tests/docs/text.sh
source "$here/text.sh"
manual=("$here/../../README.md" "$here"/../../docs/*.md)
(($# > 0)) || set -- "${manual[@]}"
read -ra compile <<<"g++ -std=c++20 -Wall -Wextra -Werror -Wno-unused $(pkg-config --cflags weft)"
read -ra link <<<"$(pkg-config --libs weft) -Wl,-rpath,$(pkg-config --variable=libdir weft)"
read -ra mpi <<<"$(pkg-config --cflags-only-I --libs-only-l mpich)"
# The ranks talk through shared memory alone.
export UCX_TLS=self,sm

cp "$here/prelude.hpp" "$work"
"${compile[@]}" "$work/prelude.hpp" -o "$work/prelude.hpp.gch" || exit 1

# examples_run PAGE
examples_run() {
  local scoped=1 options=() launch=(./page)
  if grep -q '^```output$' "$1" || grep -q '| Weft | Gives |$' "$1"; then scoped=0; fi
  if [[ $1 == */README.md ]]; then options=(-O2 -march=native); fi
  if grep -q '^#include <weft/mpi.hpp>' "$1"; then
    options=("${mpi[@]}")
    launch=(timeout 60 mpirun -n 1 ./page : -n 1 sh -c 'exec ./page >/dev/null')
  fi
  : >"$work/expected"
  awk -v folder="$work" -v scoped=$scoped -f "$here/examples.awk" "$1" || return
  "${compile[@]}" "$work/page.cpp" "${options[@]}" -o "$work/page" "${link[@]}" || return
  (cd "$work" && "${launch[@]}" >printed) || return
  ((scoped)) || diff "$work/expected" "$work/printed"
}

# The page breaks the compiler's line, so white space doesn't count.
error_is_real() {
  LC_ALL=C "${compile[@]}" -fsyntax-only "$work/refused.cpp" 2>&1 | grep -o 'error: .*' | tee "$work/real"
  [[ $(tr -d ' \n' <"$work/real") == "$(tr -d ' \n' <"$work/error")" ]]
}

names_are_listed() { public_names "${compile[@]:1}" "${mpi[@]}" | diff "$here/public_names.txt" -; }

for page; do
  name=$(basename "$page")
  check "the links of $name resolve" links_resolve "$page"
  if grep -q '^```cpp$' "$page"; then check "the examples of $name run" examples_run "$page"; fi
  if grep -q '^```error$' "$page"; then check "the compile error of $name is GCC's" error_is_real; fi
done
check "all C++ is in cpp fences" has_no_hidden_code "${manual[@]}"
check "the public names are those of tests/docs/public_names.txt" names_are_listed
check "the manual has every public name" names_are_documented "$here/public_names.txt" "${manual[@]}"
report
