#!/usr/bin/env bash
# Clang builds both libraries in C++23, and both compilers then use them.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/support/tally.sh
source "$here/../../support/tally.sh"

# Meson 1.0 has no name for C++23. Speed isn't what this tests.
installs() {
  CXX=clang++-19 meson setup "$work/build" "$here/../../.." --prefix "$work/prefix" --libdir lib \
    -Dtests=false -Dsamples=false -Ddefault_library=both -Doptimization=0 -Dwarning_level=3 \
    -Dwerror=true -Dcpp_args=-std=c++23 &&
    ninja -C "$work/build" -j "$(nproc)" install
}

check "it builds with no warning" installs
export PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig
check "programs use it" "$here/../installed.sh"
check "each header compiles with nothing precompiled" "$here/../headers.sh" --cold
report
