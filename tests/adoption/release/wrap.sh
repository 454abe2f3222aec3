#!/usr/bin/env bash
# Weft as a Meson subproject from a git URL. The build is GCC's static one, in C++23.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/support/tally.sh
source "$here/../../support/tally.sh"
# shellcheck source=tests/adoption/release/checkout.sh
source "$here/checkout.sh"

commit_checkout "$work/weft" || exit
mkdir -p "$work/app/subprojects"
cd "$work/app" || exit
cp "$here/../train.cpp" "$here/../meson/meson.build" .
cat >subprojects/weft.wrap <<WRAP
[wrap-git]
url = file://$work/weft
revision = HEAD

[provide]
dependency_names = weft
WRAP

commands() { grep '"command".* -o subprojects/weft/' plain/compile_commands.json; }
# all_have PATTERN
all_have() { commands >/dev/null && ! commands | grep -vE -- "$1"; }
none_has() { commands >/dev/null && ! commands | grep -E -- "$1"; }

export CXX=g++
check "it configures with no warning" meson setup plain --force-fallback-for=weft --fatal-meson-warnings
check "it keeps its standard" all_have ' -std=c\+\+20 '
check "it is optimised" all_have ' -O2 '
check "it undoes the parent's -ffast-math" all_have ' -ffast-math .* -fno-fast-math '
check "it leaves the parent's other settings" none_has ' -(Werror|Wpedantic|fno-rtti) '
check "it builds only the library" none_has 'weft/(tests|samples|dsl/command)/'

# Meson 1.0 has no name for C++23.
builds() {
  meson setup strict --force-fallback-for=weft -Dcpp_args=-std=c++23 -Ddebug=false \
    -Dweft:default_library=static -Dweft:warning_level=3 -Dweft:werror=true &&
    grep -q -- '-Wpedantic -Werror .* -std=c++23 .* -o subprojects/weft/' strict/compile_commands.json &&
    ninja -C strict -j "$(nproc)"
}
check "it builds static, in C++23, with no warning" builds
check "the program learns" strict/train
check "the program needs no libweft.so" sh -c 'readelf -d strict/train >needed && ! grep libweft needed'
report
