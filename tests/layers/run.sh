#!/usr/bin/env bash
# Each layer includes and calls only the layers that allowed.txt gives it.
# usage: run.sh BUILD_FOLDER
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/support/tally.sh
source "$here/../support/tally.sh"
root=$here/../..
build=$1
export LC_ALL=C

# outside LAYER...: passes on the lines whose first word is none of these, and fails if there is one.
outside() { awk -v allowed=" $* " 'index(allowed, " " $1 " ") == 0 { print; found = 1 } END { exit found }'; }

# includes_only LAYER ALLOWED...
includes_only() {
  local folder=$root/dsl/$1
  [[ -d $folder ]] || folder=$root/kernels/$1
  grep -rE '^#include "' "$folder" | sed -E 's,.*"(dsl|kernels)/(\w+)/.*,\2 &,' | outside "$@"
}

# A public header may declare a function of any layer, so only the objects show what is called.
calls_only() {
  local symbols
  symbols=$(nm --undefined-only --just-symbols "$build/libweft_$1.a") || return
  sort -u <<<"$symbols" | join -o 2.2,0 - "$work/definitions" | c++filt | outside "$@"
}

users_see_nothing_private() { ! grep -rE '#include ["<](dsl|kernels)/' "$root/include" "$root/samples"; }

is_listed() { grep -q "^$1:" "$here/allowed.txt"; }
all_are_listed() {
  local folder
  for folder in "$root"/{dsl,kernels}/*/; do is_listed "$(basename "$folder")" || return; done
}

for archive in "$build"/libweft_*.a; do
  layer=${archive##*libweft_}
  nm --defined-only "$archive" | awk -v layer="${layer%.a}" '$2 ~ /^[TDBR]$/ { print $3, layer }'
done | sort >"$work/definitions"

check "every folder is a layer" all_are_listed
check "installed headers and samples include no private header" users_see_nothing_private
while read -ra layers; do
  layers[0]=${layers[0]%:}
  check "${layers[0]} includes only ${layers[*]}" includes_only "${layers[@]}"
  # The command is a program, and so no part of the library.
  if [[ ${layers[0]} != command ]]; then check "${layers[0]} calls only ${layers[*]}" calls_only "${layers[@]}"; fi
done <"$here/allowed.txt"
report
