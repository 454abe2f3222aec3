#!/usr/bin/env bash
# Runs every group of tests on a finished build, and adds up their counts.
# usage: run.sh BUILD_FOLDER, with an installed weft.pc on PKG_CONFIG_PATH.
# WEFT_EXTRA_TEST may name one more command that ends with "N passed, N failed".
set -uo pipefail
here=$(dirname "$0")
build=$1
# shellcheck source=tests/groups.sh
source "$here/groups.sh"
# shellcheck source=packaging/clang.sh
source "$here/../packaging/clang.sh"


# Unoptimised and sanitized, a case takes thirty times as long, so properties draw an eighth as many.
# The reference would take minutes over the four longest cases, whose kernels other cases reach.
group "suites, Clang with ASan and UBSan" env WEFT_TEST_EFFORT=0.125 "$build/sanitized/tests/suites" \
  --test-case-exclude='attention in blocks and its gradients*,*attention with dropout*,*where k crosses*,blocks skip*' &
# Every pass of every plan, in every program below.
export WEFT_VERIFY=1
group "compile errors, Clang" "$here/compile_errors/run.sh" "$clang"
group "compile errors, GCC" "$here/compile_errors/run.sh" g++
group "suites, GCC" "$build/release/tests/suites"
group "suites, GCC, baseline instructions" env WEFT_ISA=baseline "$build/release/tests/suites" \
  --source-file='*/spec/*,*/expr/*,*/nn/*,*/kernels/thread_counts.cpp'
# Without AVX-512, the whole suite has already run on AVX2, optimised.
if grep -qw avx512f /proc/cpuinfo; then
  group "kernels, GCC, AVX2" env WEFT_ISA=avx2 "$build/release/tests/suites" \
    --source-file='*/kernels/thread_counts.cpp,*/kernels/register_loops.cpp,*/kernels/word_products.cpp'
fi
group "layers" "$here/layers/run.sh" "$build/release"
group "the weft command" "$here/command/run.sh" "$build/release/dsl/command/weft"
group "GDB printers, installed" "$here/view/gdb.sh"
group "the launcher" "$here/adoption/launcher.sh"
group "headers alone, installed" "$here/adoption/headers.sh"
group "pkg-config, CMake and views, installed" "$here/adoption/installed.sh"
group "examples in the manual, installed" "$here/docs/run.sh"
if [[ -n ${WEFT_EXTRA_TEST:-} ]]; then group "extra" bash -c "$WEFT_EXTRA_TEST"; fi
group "GPU, emulated and compiled" "$here/gpu/run.sh" "$build/release"

for script in "$here"/samples/*.sh; do
  group "samples, $(basename "$script" .sh)" "$script" "$build/release/samples"
done

wait
report_groups
