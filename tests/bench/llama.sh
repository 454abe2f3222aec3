#!/usr/bin/env bash
# Times a language model in Weft and in llama.cpp, in turns, and compares their perplexities.
# usage: llama.sh WEFT_PROGRAM PYTHON SCRATCH_FOLDER LLAMA_CPP_SOURCE MODEL_FOLDER [TEXT_FILE]
# llama.cpp's programs are in its source's build/bin. With no text, it gives only the speeds.
set -euo pipefail
if (($# < 5)); then
  echo "usage: ./dev bench llama LLAMA_CPP_SOURCE MODEL_FOLDER [TEXT_FILE]" >&2
  exit 2
fi
weft=$1 python=$2 source=$4 model=$5 text=${6:-}
files=$3/$(basename "$model")
tools=$source/build/bin
rounds=3 passages=16

mkdir -p "$files"
if [[ ! -f $files/4.gguf ]]; then
  "$python" -B "$source/convert_hf_to_gguf.py" "$model" --outtype bf16 --outfile "$files/16.gguf"
  "$tools/llama-quantize" "$files/16.gguf" "$files/8.gguf" Q8_0
  "$tools/llama-quantize" "$files/16.gguf" "$files/4.gguf" Q4_0
fi >"$files/log" 2>&1 || {
  tail "$files/log" >&2
  exit 1
}

# theirs BITS THREADS: the best rates of a prompt and of single tokens.
theirs() {
  "$tools/llama-bench" -m "$files/$1.gguf" -t "$2" -p 256 -n 64 -r 5 -o json 2>"$files/log" |
    "$python" -c 'import json, sys; print(*(max(row["samples_ts"]) for row in json.load(sys.stdin)))'
}

echo "| Bits | Threads | Prompt, tokens/s | llama.cpp | Ratio | Decoding, tokens/s | llama.cpp | Ratio |"
echo "|--:|--:|--:|--:|--:|--:|--:|--:|"
for bits in 16 8 4; do
  for threads in $(printf '%s\n' 1 "$(nproc)" | uniq); do
    for ((round = 0; round < rounds; ++round)); do
      echo "$("$weft" "$model" --bits "$bits" --device "cpu:$threads") $(theirs "$bits" "$threads")"
    done | awk -v row="| $bits | $threads" '
      { for (i = 1; i <= 4; ++i) if ($i > best[i]) best[i] = $i }
      END { printf "%s | %.0f | %.0f | %.2f× | %.1f | %.1f | %.2f× |\n", row, best[1], best[3],
                   best[1] / best[3], best[2], best[4], best[2] / best[4] }'
  done
done
[[ -n $text ]] || exit 0

printf '\n| Bits | Perplexity | llama.cpp |\n|--:|--:|--:|\n'
for bits in 16 8 4; do
  ours=$("$weft" "$model" --bits "$bits" --perplexity "$text" --passages $passages)
  peer=$("$tools/llama-perplexity" -m "$files/$bits.gguf" -f "$text" -c 512 --chunks $passages \
    --no-escape 2>&1 | sed -n 's/.*Final estimate: PPL = \([0-9.]*\).*/\1/p')
  printf '| %s | %.2f | %.2f |\n' "$bits" "$ours" "$peer"
done
