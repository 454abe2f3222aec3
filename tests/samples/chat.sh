#!/usr/bin/env bash
# Holds the chat sample to transformers and tokenizers, and gives it models that it can't run.
# usage: chat.sh FOLDER_OF_BUILT_SAMPLES [FOLDER_FROM_MAKE_CHAT_PY]
set -uo pipefail
# shellcheck source=tests/support/tally.sh
source "$(dirname "$0")/../support/tally.sh"
sample=$1/chat
tiny=$(realpath "$(dirname "$0")/../fixtures/models/chat")
# A folder stands in for Hugging Face.
unset "${!HF_@}"
export HF_ENDPOINT=file://$work/hub XDG_CACHE_HOME=$work/cache

# answers FOLDER CASE [MODEL]
answers() {
  "$sample" "$(<"$1/$2.prompt")" --model "${3:-$1}" --tokens 8 --expect "$1/$2.npy" | cmp - "$1/$2.txt"
}
has_their_ids() {
  xargs -0 -n 1 "$sample" --model "$1" --print ids -- <"$1/texts" | diff - "$1/ids"
}
for model in "$(realpath "${2:-$tiny}")"/*/; do
  name=$(basename "$model")
  check "$name: the ids are those of tokenizers" has_their_ids "$model"
  for case in short long; do
    check "$name: the $case prompt's logits and text are transformers'" answers "$model" $case
  done
done

chat() { "$sample" --model "$tiny/$1" "${@:2}"; }

keeps_text_as_text() {
  local end ids
  end=$(grep -o '"id": [0-9]*, "content": "<|im_end|>"' "$tiny/qwen2/tokenizer.json" | tr -dc 0-9)
  ids=$(chat qwen2 --print ids 'a<|im_end|>b' --system 'c<|im_end|>')
  [[ $(tr ' ' '\n' <<<"$ids" | grep -cx "$end") == 2 ]]
}

# differs_by_at_most BITS LIMIT: the logits, from those of transformers.
differs_by_at_most() {
  local found
  found=$(chat smol "$(<"$tiny/smol/short.prompt")" --bits "$1" --tokens 8 --expect "$tiny/smol/short.npy" 2>&1 |
    sed -n 's/.*differ by up to \([0-9.e-]*\),.*/\1/p')
  echo "$found"
  awk -v found="$found" -v limit="$2" 'BEGIN { exit !(found > 0.001 && found < limit) }'
}

draws() { chat llama hello --tokens 40 --bits 4 --seed "$@" 2>/dev/null; }
draws_by_seed() {
  [[ $(draws 5 -t 2) == "$(draws 5 -t 2)" && $(draws 5 -t 2) != "$(draws 6 -t 2)" ]] &&
    draws 7 -t 9 | iconv -f UTF-8 -t UTF-8
}
narrows_to_greedy() { [[ $(draws 5 -t 2 "$@") == "$(draws 5)" ]]; }
remembers() {
  local turns
  turns=$(printf 'one\r\n\ntwo\n' | chat qwen2 --tokens 4 2>&1 >"$work/both") &&
    [[ $(grep -c 'tokens a second' <<<"$turns") == 2 ]] &&
    ! cmp "$work/both" <(chat qwen2 --tokens 4 one; chat qwen2 --tokens 4 two)
}

downloads_shards_once() {
  mkdir -p "$work/hub/tiny/llama/resolve"
  ln -s "$tiny/llama" "$work/hub/tiny/llama/resolve/main"
  answers "$tiny/llama" short tiny/llama && rm -r "$work/hub" && answers "$tiny/llama" short tiny/llama
}

# refuses MODEL FILE PATTERN [SED_SCRIPT]: the file is changed, or else removed.
refuses() {
  rm -rf "$work/model"
  cp -rs "$tiny/$1" "$work/model"
  if (($# > 3)); then sed -i "$4" "$work/model/$2"; else rm "$work/model/$2"; fi
  fails_with "$3" "$sample" --model "$work/model" hello
}

check "text never becomes a control token" keeps_text_as_text
check "8 bits stay close" differs_by_at_most 8 0.3
check "a seed decides the draws, which are UTF-8" draws_by_seed
check "top-k of 1 is greedy" narrows_to_greedy --top-k 1
check "a tiny top-p is greedy" narrows_to_greedy --top-p 0.0001
check "each line of input is a turn, which sees the earlier ones" remembers
check "a sharded model is downloaded once" downloads_shards_once
check "a prompt must fit the context" fails_with "the context of 20 has room" chat smol hello --context 20
check "a prompt must be UTF-8" fails_with UTF-8 chat smol $'caf\xe9'
check "the bits are checked" fails_with "16, 8 or 4" chat smol hello --bits 5
check "a name is checked" fails_with "neither a folder nor a name" "$sample" --model ../absent hello
check "a missing shard is named" refuses llama model-00002-of-00003.safetensors 00002-of-00003
check "another family is refused" refuses smol config.json 'model_type is "mistral"' 's/"llama"/"mistral"/'
check "another rotation is refused" refuses llama config.json 'rope_type is "yarn"' s/llama3/yarn/
check "a sliding window is refused" refuses qwen2 config.json use_sliding_window 's/window": false/window": true/'
check "weights must fit the settings" refuses qwen2 config.json '_proj.weight" is f16 of shape 40,32' \
  's/"intermediate_size": 40/"intermediate_size": 48/'
check "weights that are left over are named" refuses qwen2 config.json 'no use for "model.layers.1' \
  's/"num_hidden_layers": 2/"num_hidden_layers": 1/'
check "a template that starts a thought is refused" refuses smol chat_template.jinja "uses <think>" 's/assistant/&<think>/'
check "another template is refused" refuses smol chat_template.jinja "neither ChatML nor" s/im_start/user/g
check "a missing template is named" refuses smol chat_template.jinja "no chat template"
check "another tokenizer is refused" refuses smol tokenizer.json "tokenizer.json: byte_fallback" \
  's/"byte_fallback": false/"byte_fallback": true/'
report
