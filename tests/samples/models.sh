#!/usr/bin/env bash
# Holds the pretrained samples to transformers and timm, and gives them damaged files.
# usage: models.sh FOLDER_OF_BUILT_SAMPLES [FOLDER_FROM_MAKE_PY]
set -uo pipefail
# shellcheck source=tests/support/tally.sh
source "$(dirname "$0")/../support/tally.sh"
samples=$1
models=$(realpath "${2:-$(dirname "$0")/../fixtures/models}")
picture=$models/resnet/wide.png
# A folder stands in for Hugging Face.
unset "${!HF_@}"
export HF_ENDPOINT=file://$work/hub XDG_CACHE_HOME=$work/cache

gpt2() { "$samples/gpt2" --tokens 24 "$@"; }
resnet() { "$samples/resnet" "$picture" "$@"; }

# continues CASE OPTION...
continues() {
  local case=$models/gpt2/$1
  gpt2 "$(<"$case.prompt")" --expect "$case.npy" "${@:2}" | cmp - "$case.txt"
}

# classifies CASE
classifies() {
  local case=$models/resnet/$1
  "$samples/resnet" "$case.png" --model "$models/resnet" --expect "$case.npy" >"$work/out" &&
    tail -n 5 "$work/out" | diff - "$case.txt" && (($(wc -l <"$work/out") > 12))
}

draws() { gpt2 --model "$models/gpt2" --temperature "$1" --seed "$2" | cksum; }
draws_by_seed() { [[ $(draws 1 5) == "$(draws 1 5)" && $(draws 1 5) != "$(draws 1 6)" ]]; }
cools_to_greedy() { [[ $(draws 1e-6 5) == "$(cksum <"$models/gpt2/plain.txt")" ]]; }

# refuses SAMPLE FILE PATTERN COMMAND...: the model's file goes through the command.
refuses() {
  rm -rf "$work/model"
  cp -rs "$models/$1" "$work/model"
  rm "$work/model/$2"
  if (($# > 3)); then "${@:4}" <"$models/$1/$2" >"$work/model/$2"; fi
  fails_with "$3" "$1" --model "$work/model"
}

leaves_no_file() {
  fails_with "can't download $HF_ENDPOINT/openai-community/gpt2/resolve/main/config.json: ." gpt2 &&
    [[ -z $(find "$work/cache" -type f) ]]
}

downloads_once() {
  mkdir -p "$work/hub/openai-community/gpt2/resolve"
  ln -s "$models/gpt2" "$work/hub/openai-community/gpt2/resolve/main"
  continues plain && rm -r "$work/hub" && continues plain
}

downloads_class_names() {
  local hub=$work/hub/timm/resnet18.a1_in1k/resolve/main names=$work/hub/microsoft/resnet-50/resolve/main
  mkdir -p "$hub" "$names"
  ln -s "$models/resnet/model.safetensors" "$hub"
  sed s/label_names/unused/ "$models/resnet/config.json" >"$hub/config.json"
  echo "{\"id2label\": {$(seq 0 999 | sed 's/.*/"&": "name &"/' | paste -sd,)}}" >"$names/config.json"
  [[ $("$samples/resnet" "$picture" | grep -cE 'class ([0-9]+): name \1$') == 5 ]]
}

# netpbm KIND GREATEST: a picture of 5 by 3 pixels, all grey, in fifteenths of the greatest value.
netpbm() {
  local pixel level bytes
  printf 'P%d\n# a comment\n5 3\n%d\n' "$1" "$2"
  for pixel in {0..14}; do
    level=$((pixel * 7 % 16 * $2 / 15))
    printf -v bytes '\\x%02x' $((level % 256))
    if (($2 > 255)); then printf -v bytes '\\x%02x%s' $((level / 256)) "$bytes"; fi
    if (($1 == 6)); then bytes=$bytes$bytes$bytes; fi
    printf %b "$bytes"
  done
}

# sees COMMAND...: what ResNet makes of the picture that the command prints.
sees() { "$@" >"$work/a.pnm" && "$samples/resnet" "$work/a.pnm" --model "$models/resnet"; }
sees_as_at_255() {
  local usual
  usual=$(sees netpbm 6 255) && [[ $(sees netpbm "$@") == "$usual" ]]
}
cut_netpbm() { netpbm 6 255 | head -c -1; }

for case in plain mixed empty; do
  check "GPT-2 matches transformers on the $case prompt" continues $case --model "$models/gpt2"
done
for case in wide tall; do check "ResNet matches timm on the $case picture" classifies $case; done
for kind in "6 15" "6 65535" "5 1020" "5 255"; do
  # shellcheck disable=SC2086
  check "a PNM picture of kind and greatest value $kind is scaled" sees_as_at_255 $kind
done
check "a cut-off PNM picture is named" fails_with "a.pnm: is cut off" sees cut_netpbm
check "a second space after a PNM header is no pixel" fails_with "doesn't end in one space" \
  sees printf 'P5 1 1 255 \nx'
check "other logits are noticed" fails_with "more than 0.001" \
  resnet --model "$models/resnet" --expect "$models/resnet/tall.npy"
check "a seed decides the draws" draws_by_seed
check "a low temperature gives the greedy text" cools_to_greedy

check "a failed download names its URL and leaves no file" leaves_no_file
check "a model is downloaded once" downloads_once
check "ImageNet's class names are downloaded" downloads_class_names

check "a missing folder is named" fails_with "absent/config.json: No such file" gpt2 --model "$work/absent"
check "a prompt must be UTF-8" fails_with UTF-8 gpt2 --model "$models/gpt2" $'caf\xe9'
check "a temperature must be a number" fails_with temperature gpt2 --temperature nan
check "the text must fit the context" fails_with context "$samples/gpt2" --model "$models/gpt2" -n 2000
# As a space, it would leave the two before it to be merged into one token.
check "U+180E isn't a space" fails_with "prompt's 5 tokens" \
  "$samples/gpt2" --model "$(dirname "$0")/../fixtures/models/gpt2" -n 2000 $'  \xe1\xa0\x8e'
check "a missing file is named" refuses gpt2 vocab.json "vocab.json: No such file"
check "cut-off weights are named" refuses gpt2 model.safetensors "model.safetensors: .*cut off" head -c 50000
check "cut-off merges are named" refuses gpt2 merges.txt "merges.txt: is cut off" head -n 9
check "foreign settings are named" refuses gpt2 config.json "config.json: .*parse error" echo "<html>"
check "deeply nested settings are refused" refuses gpt2 config.json "config.json: nests more than 64" \
  sed "s/\"gpt2\"/$(printf '[%.0s' {1..100})/"
check "another activation is refused" refuses gpt2 config.json "config.json: activation" sed s/gelu_new/relu/
check "weights must fit the settings" refuses resnet config.json \
  '"fc.weight" (for resnet.fc.weight) is f32 of shape .* in the file' \
  sed 's/"num_classes": /&7/'
check "a non-image is named" fails_with "config.json: isn't a readable image" \
  "$samples/resnet" "$models/resnet/config.json" --model "$models/resnet"
check "a missing picture is named" fails_with "absent.png: No such file" "$samples/resnet" "$work/absent.png"
report
