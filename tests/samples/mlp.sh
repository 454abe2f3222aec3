#!/usr/bin/env bash
# Runs the samples on the real data, and on damaged copies of it.
# usage: run.sh FOLDER_OF_BUILT_SAMPLES
set -uo pipefail
# shellcheck source=tests/support/tally.sh
source "$(dirname "$0")/../support/tally.sh"
samples=$1
data=/usr/share/datasets/fashion-mnist

# reaches PERCENT COMMAND...
reaches() {
  "${@:2}" | tee /dev/stderr | awk -v least="$1" '/^test accuracy:/ { ok = $3 + 0 >= least } END { exit !ok }'
}

# refuses FILE TEXT COMMAND...: the command's output replaces the data file.
refuses() {
  local message
  rm -rf "$work/data"
  cp -rs "$data" "$work/data"
  rm "$work/data/$1"
  if (($# > 2)); then "${@:3}" >"$work/data/$1"; fi
  message=$("$samples/mlp" "$work/data" 2>&1) && return 1
  echo "$message"
  [[ $message == *"$1"*"$2"* ]]
}

images=train-images-idx3-ubyte.gz
check "the MLP reaches 87%" reaches 87 "$samples/mlp"
check "a missing file is named" refuses t10k-labels-idx1-ubyte.gz "No such file"
check "a cut-off file is named" refuses $images "cut off" head -c 100000 "$data/$images"
check "a foreign file is named" refuses $images "IDX" echo "<html>Not found</html>"
check "the wrong IDX file is named" refuses $images "not images" cat "$data/t10k-labels-idx1-ubyte.gz"
report
