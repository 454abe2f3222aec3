#!/usr/bin/env bash
# A short run of each sample that trains or computes from nothing, and of the text readers.
# usage: training.sh FOLDER_OF_BUILT_SAMPLES
set -uo pipefail
# shellcheck source=tests/support/tally.sh
source "$(dirname "$0")/../support/tally.sh"
samples=$1
images=/usr/share/datasets/fashion-mnist

# runs SAMPLE ARGUMENT...: keeps the output for the checks that follow.
runs() {
  "$samples/$1" "${@:2}" >"$work/output"
}

# says PATTERN
says() {
  cat "$work/output"
  grep -aqzP -- "$1" "$work/output"
}

# measures LABEL LEAST MOST: of the number after "LABEL: ".
measures() {
  grep -a "^$1: [0-9]" "$work/output" | tee /dev/stderr |
    awk -F ': ' -v least="$2" -v most="$3" '{ ok = $2 + 0 >= least && $2 + 0 <= most } END { exit !ok }'
}

# refuses TEXT SAMPLE ARGUMENT...
refuses() {
  local message
  message=$("$samples/$2" "${@:3}" 2>&1) && return 1
  echo "$message"
  [[ $message == *"$1"* ]]
}

# repeats SAMPLE ARGUMENT...: the output is the same as the last one.
repeats() {
  "$samples/$1" "${@:2}" | cmp - "$work/output"
}

check "scalar runs" runs scalar
check "the parabola has its value and slope" says 'f\(5\) = 60, with slope 26\n'
check "moons runs" runs moons 300
check "the moons are told apart" measures "test accuracy" 98 100
check "semirings runs" runs semirings
# 31 moves across; 13 down to the first gap, 11 up to the second, and 13 down to the corner.
check "the shortest path goes round the walls" measures "corner to corner" 68 68
check "the readings alone mislead" measures "nearest level" 60 85
check "Viterbi recovers the signal" measures Viterbi 95 100
check "heat runs" runs heat 500
check "heat follows the exact solution" measures "largest error" 0 0.001
check "burgers runs" runs burgers
check "the network follows the exact solution" measures "largest error" 0 0.01
check "burgers says when it hasn't" refuses "take more steps" burgers 1
check "gaussian_process runs" runs gaussian_process
check "the fit finds the length" measures length 0.6 0.8
check "the fit finds the noise" measures noise 0.17 0.23
check "mlp runs" runs mlp $images 1
check "the MLP learns in an epoch" measures "test accuracy" 82 100
check "cnn runs" runs cnn $images 60
check "the CNN learns in 60 steps" measures "test accuracy" 70 100
check "words runs" runs words /usr/share/dict/american-english 300
check "bigrams beat the letters' frequencies" measures "bigram test loss" 2.4 2.55
check "the MLP beats bigrams" measures "MLP test loss" 1.8 2.3
check "both invent words" says 'bigram invents:( \S+){5}[^$]*MLP invents:( \S+){5}'
check "gpt runs" runs gpt /usr/share/games/fortunes 30 10
check "the GPT starts to learn English" measures "test loss" 2 3.3

for _ in {1..40}; do printf 'Où est le café?\n\n'; done >"$work/text"
check "gpt runs on a user's text" runs gpt "$work/text" 40 60
check "the GPT writes what it has learnt" says 'Où est le café\?\n\nOù est le café\?\n'
check "gpt runs for a step" runs gpt "$work/text" 1 20
{ printf '\xef\xbb\xbf' && sed 's/$/\r/' "$work/text"; } >"$work/windows"
check "gpt reads a Windows file alike" repeats gpt "$work/windows" 1 20

printf '%s\n' émile zoë anna ben chloé dan eve finn gus hana >"$work/names"
check "words runs on a user's list" runs words "$work/names" 5
check "an accented letter is one letter" says '^10 words of 19 letters\n'
{ printf '\xef\xbb\xbfÉMILE \r\n\r\nZoË\r\nAnna\r\n' && sed '1,2d; s/$/\r/' "$work/names"; } >"$work/typed"
check "words reads capitals, repeats, blank lines and a Windows file alike" repeats words "$work/typed" 5

: >"$work/empty"
echo "too short" >"$work/short"
iconv -f UTF-8 -t UTF-16 "$work/names" >"$work/utf16"
iconv -f UTF-8 -t LATIN1 "$work/names" >"$work/latin1"
for sample in words gpt; do
  check "$sample names a missing file" refuses "$work/missing: No such file" $sample "$work/missing"
  check "$sample names an empty file" refuses "$work/empty: has 0" $sample "$work/empty"
  check "$sample names a short file" refuses "$work/short: has" $sample "$work/short"
  check "$sample names a UTF-16 file" refuses "$work/utf16: isn't UTF-8" $sample "$work/utf16"
  check "$sample names a Latin-1 file" refuses "$work/latin1: isn't UTF-8" $sample "$work/latin1"
done
check "an endless file is refused" refuses "/dev/zero: isn't UTF-8" words /dev/zero
check "a bad count is quoted" refuses "STEPS: Value 1e3" heat 1e3
check "a count of 0 is refused" refuses "STEPS: Value 0" heat 0
check "heat runs for 10 steps" runs heat 10
check "a leading zero doesn't make a count octal" repeats heat 010
check "--help runs" runs cnn --help
check "--help gives the defaults" says 'STEPS INT ?[=[]938'
check "a bad device is quoted" refuses '"tpu" isn' heat --device tpu
check "a GPU that isn't there is an error" refuses "there is no" heat 1 --device=gpu:99
check "an extra argument is refused" refuses "not expected: 2" heat 1 2
report
