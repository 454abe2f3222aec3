#!/usr/bin/env bash
# Runs the suite on a real GPU. `./dev test-gpu` puts it in a folder with all that it needs.
# usage: run [DEVICE [DOCTEST_OPTION...]]
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
unset WEFT_DEVICE
WEFT_TEST_DEVICE=${1:-gpu} LD_LIBRARY_PATH=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
  "$here/gpu_suites" -ts=device,large "${@:2}" |
  sed -E 's/^\[doctest\] test cases:.* ([0-9]+) passed \| +([0-9]+) failed.*/\1 passed, \2 failed/
    /^\[doctest\] (assertions|Status)/d'
