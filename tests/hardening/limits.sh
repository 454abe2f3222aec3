#!/usr/bin/env bash
# The tests of limits at their full size, each under a cap on memory and time. They need 12 GB.
# usage: limits.sh [SUITES], where the default is the program of the release build.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
suites=${1:-$here/../../build/release/tests/suites}
# shellcheck source=tests/support/tally.sh
source "$here/../support/tally.sh"

# capped GIGABYTES SECONDS SUITE
capped() {
  prlimit --as=$(($1 << 30)) timeout "$2" "$suites" --no-skip --test-suite="$3" | tee "$work/counts"
  ((PIPESTATUS[0] == 0)) && grep -qE 'test cases: +[1-9]' "$work/counts"
}

export OMP_NUM_THREADS=2
check "refusals are quick and take little memory" capped 1 5 refusals
WEFT_TEST_EFFORT=1000 check "every allocation fails in turn" capped 1 300 allocation
WEFT_TEST_EFFORT=50 check "graphs of a million nodes" capped 12 300 depth
check "arrays of more than 2^32 elements" capped 24 600 "large arrays"
report
