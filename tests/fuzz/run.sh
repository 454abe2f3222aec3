#!/usr/bin/env bash
# Builds the library for libFuzzer, with ASan and UBSan, and runs targets one after another.
# usage: run.sh [SECONDS_EACH [TARGET...]]; the default is ten minutes each.
# The corpora, and any input that shows a fault, stay in build/fuzz.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/support/tally.sh
source "$here/../support/tally.sh"
root=$here/../..
build=$root/build/fuzz
seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]} > 0)) || targets=(shapes specs literals programs npy safetensors idx)

if [[ ! -f $build/build.ninja ]]; then
  CXX=clang++-19 meson setup "$build" "$root" -Dtests=false -Dsamples=false -Davx512=false -Doptimization=0 \
    -Db_sanitize=address,undefined -Db_lundef=false \
    "-Dcpp_args=-fsanitize=fuzzer-no-link -fno-sanitize-recover=all -gline-tables-only" >/dev/null
fi
meson compile -C "$build" -j "$(nproc)" weft:shared_library >&2
for name in entry targets; do
  if [[ $here/$name.cpp -nt $build/$name.o || $build/libweft.so -nt $build/$name.o ]]; then
    clang++-19 -std=c++20 -gline-tables-only -Wno-deprecated-declarations -I"$root/include" -I"$root" \
      -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -c "$here/$name.cpp" -o "$build/$name.o"
  fi
done
clang++-19 -fsanitize=fuzzer,address,undefined "$build"/{entry,targets}.o -o "$build/fuzzer" \
  -L"$build" -Wl,-rpath,"$build" -lweft -lfmt

fuzz() {
  mkdir -p "$build/corpus/$1"
  WEFT_FUZZ_TARGET=$1 WEFT_FUZZ_CORPUS=$build/corpus/$1 OMP_NUM_THREADS=1 "$build/fuzzer" \
    "$build/corpus/$1" -max_total_time="$seconds" -max_len=512 -timeout=10 -artifact_prefix="$build/$1-"
}

for target in "${targets[@]}"; do check "$target" fuzz "$target"; done
report
