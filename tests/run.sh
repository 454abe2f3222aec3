#!/usr/bin/env bash
# Runs every group of tests on a finished build, and adds up their counts.
# usage: run.sh BUILD_FOLDER, with an installed weft.pc on PKG_CONFIG_PATH.
# WEFT_EXTRA_TEST may name one more command that ends with "N passed, N failed".
set -uo pipefail
here=$(dirname "$0")
build=$1
passed=0
failed=0

# group TITLE COMMAND...
group() {
  local output status counts
  output=$("${@:2}" 2>&1)
  status=$?
  counts=$(sed -nE 's/^\[doctest\] test cases:.* ([0-9]+) passed \| +([0-9]+) failed.*/\1 \2/p
    s/^([0-9]+) passed, ([0-9]+) failed$/\1 \2/p' <<<"$output" | tail -n 1)
  read -r good bad <<<"${counts:-0 1}"
  if ((status != 0 && bad == 0)); then bad=1; fi
  if ((bad > 0)); then echo "$output"; fi
  echo "$1: $good of $((good + bad))"
  passed=$((passed + good))
  failed=$((failed + bad))
}

group "suites, GCC" "$build/release/tests/suites"
group "suites, GCC, baseline instructions" env WEFT_ISA=baseline "$build/release/tests/suites" \
  --source-file='*/spec/*,*/expr/*,*/plan/*'
group "suites, Clang with ASan and UBSan" "$build/sanitized/tests/suites"
group "compile errors, GCC" "$here/compile_errors/run.sh" g++
group "compile errors, Clang" "$here/compile_errors/run.sh" clang++-19
group "examples in the manual, installed" "$here/docs/run.sh"
group "samples" "$here/samples/run.sh" "$build/release/samples"
if [[ -n ${WEFT_EXTRA_TEST:-} ]]; then group "extra" bash -c "$WEFT_EXTRA_TEST"; fi

echo "$passed passed, $failed failed"
((failed == 0))
