#!/usr/bin/env bash
# What a whole program costs: to compile, to start, in memory, and without -march.
# usage: costs.sh PYTHON, with an installed weft.pc on PKG_CONFIG_PATH.
set -euo pipefail
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
read -ra cflags <<<"-std=c++20 -O2 $(pkg-config --cflags weft)"
read -ra libs <<<"$(pkg-config --libs weft) -Wl,-rpath,$(pkg-config --variable=libdir weft)"

# fastest RUNS COMMAND...: prints its seconds and megabytes.
fastest() {
  for _ in $(seq "$1"); do
    local start=$EPOCHREALTIME
    command time -f %M -o "$work/memory" "${@:2}" >/dev/null
    echo "$start $EPOCHREALTIME $(<"$work/memory")"
  done | awk '{ printf "%.3f s, %.0f MB\n", $2 - $1, $3 / 1024 }' | sort -n | sed -n 1p
}

echo '#include <weft/weft.hpp>' >"$work/include.cpp"
echo "compiling the include: $(fastest 3 g++ "${cflags[@]}" -c "$work/include.cpp" -o "$work/include.o")"
declare -A steps=([MLP]=500 [GPT]=10)
for network in MLP GPT; do
  program=$work/$network
  echo "compiling the $network: $(fastest 2 g++ "${cflags[@]}" "-D$network" -c "$here/train.cpp" -o "$program.o")"
  g++ "$program.o" -o "$program" "${libs[@]}"
  g++ "${cflags[@]}" -march=native "-D$network" "$here/train.cpp" -o "$program.native" "${libs[@]}"
  for _ in 1 2 3; do
    echo "$("$program" "${steps[$network]}") $("$program.native" "${steps[$network]}")"
  done | awk -v name="$network" 'NR == 1 || $1 < plain { plain = $1 } NR == 1 || $3 < native { native = $3 }
    END { printf "the %s step without -march: %.2f times as long\n", name, plain / native }'
  long_run=("$program" $((2 * ${steps[$network]})))
  # In turns, since a shared machine's speed drifts between one run and the next.
  for _ in 1 2 3 4 5; do
    echo "$(fastest 1 "${long_run[@]}") $(fastest 1 bash -c '"$@" & "$@"; wait' - "${long_run[@]}")"
  done | awk '{ print $5 / $1 }' | sort -n | awk -v name="$network" '{ ratio[NR] = $1 } END {
    printf "two %ss on the same cores: %.2f times as long as one (%.2f to %.2f)\n", name, ratio[3], ratio[1], ratio[5] }'
done
echo "from the start to the end of one MLP step: $(fastest 10 "$work/MLP" 1)"
{
  "$work/GPT" 10
  "$1" -B "$here/peers.py" torch train_gpt | tr -d '}'
} | awk '{ added[NR] = $NF / 2^20 } END { printf "training the GPT adds %.0f MB, and in PyTorch %.0f MB\n", added[1], added[2] }'
