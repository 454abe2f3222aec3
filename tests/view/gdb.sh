#!/usr/bin/env bash
# Prints a stopped program's variables with the installed GDB printers.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/support/tally.sh
source "$here/../support/tally.sh"
read -ra flags <<<"$(pkg-config --cflags --libs weft) -Wl,-rpath,$(pkg-config --variable=libdir weft)"
printers=$(pkg-config --variable=prefix weft)/share/weft/weft_printers.py

prints_what_the_comments_say() {
  local name expected commands=()
  g++ -std=c++20 -g "$here/debugged.cpp" -o "$work/debugged" "${flags[@]}" || return
  while read -r name expected; do
    commands+=(-ex "print $name")
    echo "$expected"
  done < <(sed -nE 's|^  // ([a-z]+): |\1 |p' "$here/debugged.cpp") >"$work/expected"
  [[ -s $work/expected ]] || return
  gdb -nx -batch -iex 'set debuginfod enabled off' -ex "source $printers" -ex run \
    -ex 'frame function main' "${commands[@]}" "$work/debugged" >"$work/session" 2>&1
  sed -nE 's/^\$[0-9]+ = (.*@0x[0-9a-f]+: )?//p' "$work/session" | diff "$work/expected" - || ! cat "$work/session"
}

check "shapes, arrays and tensors in GDB" prints_what_the_comments_say
report
