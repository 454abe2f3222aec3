#!/usr/bin/env bash
# Builds the library for libFuzzer, with ASan and UBSan, and runs targets one after another.
# usage: run.sh [SECONDS_EACH [TARGET...]]
# The corpora, and any input that shows a fault, stay in build/fuzz.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
build=$root/build/fuzz
seconds=${1:-60}
targets=("${@:2}")
((${#targets[@]} > 0)) || targets=(shapes specs literals programs npy safetensors idx)

if [[ ! -f $build/build.ninja ]]; then
  CXX=clang++-19 meson setup "$build" "$root" -Dtests=false -Dsamples=false -Doptimization=0 \
    -Db_sanitize=address,undefined -Db_lundef=false \
    "-Dcpp_args=-fsanitize=fuzzer-no-link -fno-sanitize-recover=all -gline-tables-only" >/dev/null
fi
meson compile -C "$build" -j "$(nproc)" weft:shared_library >&2
for name in entry targets; do
  if [[ $here/$name.cpp -nt $build/$name.o || $build/libweft.so -nt $build/$name.o ]]; then
    clang++-19 -std=c++20 -gline-tables-only -Wno-deprecated-declarations -I"$root/include" \
      -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -c "$here/$name.cpp" -o "$build/$name.o"
  fi
done
clang++-19 -fsanitize=fuzzer,address,undefined "$build"/{entry,targets}.o -o "$build/fuzzer" \
  -L"$build" -Wl,-rpath,"$build" -lweft -lfmt

status=0
for target in "${targets[@]}"; do
  corpus=$build/corpus/$target
  mkdir -p "$corpus"
  if WEFT_FUZZ_TARGET=$target WEFT_FUZZ_CORPUS=$corpus OMP_NUM_THREADS=1 "$build/fuzzer" "$corpus" \
    -max_total_time="$seconds" -max_len=512 -timeout=10 -artifact_prefix="$build/$target-" \
    >"$build/$target.log" 2>&1; then
    echo "$target: $(tail -n 1 "$build/$target.log")"
  else
    echo "$target: FAILED; see $build/$target.log"
    status=1
  fi
done
exit "$status"
