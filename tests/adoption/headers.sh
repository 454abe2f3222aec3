#!/usr/bin/env bash
# Each installed header must compile alone, with no warning. weft.pc is on PKG_CONFIG_PATH.
# usage: headers.sh [--cold]
# Other libraries' headers are precompiled, which hides a missing include of one, unless --cold.
set -uo pipefail
# shellcheck source=tests/support/tally.sh
source "$(dirname "$0")/../support/tally.sh"
# shellcheck source=packaging/clang.sh
source "$(dirname "$0")/../../packaging/clang.sh"
read -ra flags <<<"-Wall -Wextra -Wpedantic -Werror $(pkg-config --cflags weft) $(pkg-config --cflags-only-I mpich | sed 's/-I/-isystem /g')"
cd "$(pkg-config --variable=includedir weft)" || exit
mapfile -t headers < <(find weft -name '*.hpp' | sort)

# A header that is another's first include is compiled alone when that one is.
grep -hm1 '^#include' "${headers[@]}" | sed -nE 's/.*<(weft.*)>/\1/p' >"$work/first"

# each_compiles COMPILER OPTION...
each_compiles() {
  printf '%s\n' "${headers[@]}" | grep -vxFf "$work/first" |
    xargs -P "$(nproc)" -I{} "$@" "${flags[@]}" -fsyntax-only -include {} -x c++ /dev/null
}

each_compiles_quickly() {
  grep -h '^#include <' "${headers[@]}" | grep -v '<weft/' | sort -u >"$work/others.hpp"
  "$clang" -std=c++20 "${flags[@]}" -fpch-instantiate-templates "$work/others.hpp" -o "$work/others.pch" &&
    each_compiles "$clang" -std=c++20 -include-pch "$work/others.pch"
}

# all_compile COMPILER STANDARD
all_compile() { printf '#include <%s>\n' "${headers[@]}" | "$1" -std="$2" "${flags[@]}" -fsyntax-only -x c++ -; }

if [[ ${1:-} == --cold ]]; then
  check "each of ${#headers[@]} headers compiles alone" each_compiles g++ -std=c++20
  for compiler in g++ "$clang"; do
    for standard in c++20 c++23; do
      check "all compile together, with $compiler in $standard" all_compile "$compiler" $standard
    done
  done
else
  check "each of ${#headers[@]} headers compiles alone" each_compiles_quickly
fi
report
