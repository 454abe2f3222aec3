#!/usr/bin/env bash
# Trains the small GPT-2 with a tiny tokenizer: it learns, resumes exactly, and refuses bad input.
# usage: pretrain.sh FOLDER_OF_BUILT_SAMPLES
set -uo pipefail
# shellcheck source=tests/support/tally.sh
source "$(dirname "$0")/../support/tally.sh"
samples=$1
tokenizer=$(dirname "$0")/../fixtures/models/gpt2
unset WEFT_DEVICE

for _ in {1..150}; do echo "The weft goes over and under the warp, row after row."; done >"$work/text"

# pretrain TEXT OPTION...
pretrain() { "$samples/pretrain" "$work/$1" --tokenizer "$tokenizer" "${@:2}"; }

# trains NAME OPTION...: keeps the output as NAME.log, and the checkpoint as NAME.
trains() { pretrain text --checkpoint "$work/$1" "${@:2}" >"$work/$1.log"; }

# The system ends a process when a file that it writes passes this size, in KiB.
killed_while_saving() {
  (ulimit -c 0 -f 100 && trains "$@")
  [[ $(kill -l $?) == XFSZ ]]
}

says() { cat "$work/$1.log" && grep -q -- "$2" "$work/$1.log"; }

# loss NAME START_OF_LINE
loss() { sed -nE "s/^$2.*loss:? ([0-9.]+).*/\1/p" "$work/$1.log"; }

# holds CONDITION, for awk. A number that is missing is a syntax error.
holds() { echo "$1" && awk "BEGIN { exit !($1) }"; }

# refuses MESSAGE TEXT OPTION...
refuses() {
  local message
  message=$(pretrain "${@:2}" 2>&1)
  (($? == 1)) && echo "$message" && [[ $message == *"$1"* ]]
}

# halves NAME TENSOR: the bits of each bf16 in a checkpoint's tensor, one a line.
halves() {
  local file=$work/$1 header begin end
  header=$(od -An -tu8 -N8 "$file")
  read -r begin end < <(head -c $((8 + header)) "$file" | tail -c +9 |
    sed -nE 's/.*"'"$2"'": ?\{[^}]*"data_offsets": ?\[([0-9]+), ?([0-9]+)\].*/\1 \2\n/p')
  od -An -v -w2 -tx2 -j $((8 + header + begin)) -N $((end - begin)) "$file"
}

check "it trains" trains whole --steps 60
# The tokenizer's 313 tokens are padded to 384, and ln 384 is 5.95.
check "it starts from a guess among all tokens" holds "($(loss whole "step 1 ") - 5.95)^2 < 0.01"
check "it learns the text" holds "$(loss whole test) < 0.5"
check "it reports its speed" says whole '^step 60 of 60: loss [0-9.]*, [1-9][0-9]* tokens per second$'

check "it stops early" trains parts --steps 60 --until 23
check "it is killed halfway through a save" killed_while_saving parts --steps 60 --save-every 5
check "it resumes" trains parts --steps 60 --save-every 7 --print-every 3
check "it says from where" says parts "after 23 steps"
check "a resumed run ends with the same bits" cmp "$work/whole" "$work/parts"
check "a finished run can be run again" trains parts --steps 60
check "and then changes nothing" cmp "$work/whole" "$work/parts"

{ printf '\xef\xbb\xbf' && sed 's/$/\r/' "$work/text"; } >"$work/windows"
check "it reads CRLF and a byte order mark" pretrain windows --steps 60 --until 1 --checkpoint "$work/crlf"
check "it reads the plain text" trains lf --steps 60 --until 1
check "and learns the same from both" cmp "$work/crlf" "$work/lf"

# Adam's steps are about the rate, and the bf16 next to 1 (3f80) are 0.004 and 0.008 away.
check "it trains in small steps" trains slow --steps 60 --rate 0.0003
check "steps too small for bf16 add up" holds "$(halves slow norm.gain | grep -vc 3f80) >= 32"

: >"$work/empty"
echo "too short" >"$work/short"
{ cat "$work/text" && printf 'caf\xe9\n'; } >"$work/latin1"
head -c 100000 "$work/whole" >"$work/cut"
check "a missing text is named" refuses "$work/missing: No such file" missing
check "an empty text is named" refuses "$work/empty: has no text" empty
check "a short text is named" refuses "tokens, and needs 1025" short
check "another encoding is named" refuses "$work/latin1: isn't UTF-8" latin1
check "an unknown size is quoted" refuses '"huge" isn' text --size huge
check "a negative rate is refused" refuses "the rate must be" text --rate -1
check "a checkpoint of another size is refused" \
  refuses "$work/whole: is of another size" text --size 124m --batch 1 --checkpoint "$work/whole"
check "a checkpoint that is cut off is named" refuses "$work/cut: " text --checkpoint "$work/cut"
check "a text isn't taken for a checkpoint" refuses "$work/short: " text --checkpoint "$work/short"
check "a checkpoint that can't be written is refused" \
  refuses "$work/missing/file: " text --checkpoint "$work/missing/file"
check "divergence stops it" refuses "has diverged" text --rate 1e30 --save-every 1 --checkpoint "$work/wild"
check "and isn't saved" trains wild --until 1
check "so the run goes on from before it" says wild "after 0 steps"
report
