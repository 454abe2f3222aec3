#!/usr/bin/env bash
# The library, built by conda-forge's newest GCC and Meson with its newest libraries.
# The environment is made afresh, by micromamba, mamba or conda.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/support/tally.sh
source "$here/../../support/tally.sh"
# shellcheck source=tests/adoption/routes.sh
source "$here/../routes.sh"
# shellcheck source=tests/support/conda.sh
source "$here/../../support/conda.sh"

installs() {
  CXX=g++ meson setup "$work/build" "$here/../../.." --prefix "$work/prefix" --libdir lib \
    -Dtests=false -Dsamples=false -Dwerror=true &&
    ninja -C "$work/build" -j "$(nproc)" install
}

trains() {
  local flags
  read -ra flags <<<"$(pkg-config --cflags --libs weft) -Wl,-rpath,$work/prefix/lib"
  g++ -std=c++20 "${strict[@]}" "$adoption/train.cpp" -o "$work/train" "${flags[@]}" && learns "$work/train" shared
}

check "the environment is made" conda_environment "$work/conda" \
  gxx meson ninja pkg-config fmt libboost-headers libhwy zlib libzip nlohmann_json dlpack cli11
((failed == 0)) || report || exit
export PATH=$work/conda/bin:$PATH PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig
check "it builds with no warning" installs
check "a program uses it" trains
report
