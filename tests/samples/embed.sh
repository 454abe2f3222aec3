#!/usr/bin/env bash
# Holds the sentence encoder to transformers and PEFT, and gives it pairs as spreadsheets save them.
# usage: embed.sh FOLDER_OF_BUILT_SAMPLES [FOLDER_FROM_MAKE_BERT_PY]
set -uo pipefail
# shellcheck source=tests/support/tally.sh
source "$(dirname "$0")/../support/tally.sh"
sample=$1/embed
model=$(realpath "${2:-$(dirname "$0")/../fixtures/models/bert}")

embed() { "$sample" --model "$model" "$@"; }
matches() { embed "How is cloth woven?" "$model/lines.txt" --expect "$model/$1.npy" "${@:2}"; }

# tunes STEPS PRINTF_FORMAT [OPTION...]: on that file of pairs, into $work/saved.
tunes() {
  rm -rf "$work/saved"
  # shellcheck disable=SC2059
  printf "$2" >"$work/pairs.csv"
  embed --pairs "$work/pairs.csv" --save "$work/saved" --steps "$1" "${@:3}"
}
clean='query,answer\nbread,"the loom, ""so"" soft"\nthe warp; is,noon\nblue,café\n'
weights_from() { tunes 2 "$1" >&2 && cksum <"$work/saved/adapter_model.safetensors"; }
usual=$(weights_from "$clean" 2>/dev/null)
reads_the_same() { [[ $(weights_from "$1") == "$usual" && -n $usual ]]; }
reads_otherwise() { [[ $(weights_from "$1") != "$usual" ]]; }

best_for() { embed "$1" "$work/answers.txt" --top 1 "${@:2}"; }
learns_the_pairs() {
  printf 'the loom, "so" soft\nnoon\ncafé\n' >"$work/answers.txt"
  local tuned=(--adapters "$work/saved")
  tunes 60 "$clean" --rate 0.01 && [[ $(best_for bread "${tuned[@]}") == *loom* &&
    $(best_for "the warp; is" "${tuned[@]}") == *noon && $(best_for blue "${tuned[@]}") == *café ]]
}

# changed FILE SED_SCRIPT: runs on a copy of the model with that change.
changed() {
  rm -rf "$work/model"
  cp -rs "$model" "$work/model"
  sed -i "$2" "$work/model/$1"
  "$sample" --model "$work/model"
}

check "the embeddings are transformers'" matches plain
check "with PEFT's adapters, they are PEFT's" matches adapted --adapters "$model/adapters"
check "other embeddings are noticed" fails_with "more than 1e-05" matches adapted
check "fine-tuning learns its pairs, and saves what it learnt" learns_the_pairs
check "saved adapters aren't overwritten" fails_with "is there already" \
  embed --pairs "$work/pairs.csv" --save "$work/saved"

check "other pairs give other adapters" reads_otherwise "${clean/noon/moon}"
check "semicolons, a byte order mark, a title and empty rows" reads_the_same \
  '\xef\xbb\xbfMy pairs, 2026;\r\n;\r\nQuery;ANSWER\r\nbread;"the loom, ""so"" soft"\r\n;\r\n"the warp; is";noon\r\n\r\nblue;café'
check "tabs, old line ends, and columns in another order" reads_the_same \
  'n\tanswer\tquery\t\r1\t"the loom,\r""so"" soft"\tbread\t\r2\t noon \tthe warp; is\r3\tcafé\tblue\r'
check "tabs with no quoting" reads_the_same \
  'query\tanswer\nbread\tthe loom, "so" soft\nthe warp; is\tnoon\nblue\tcafé\n'
check "no header is named" fails_with "needs a header row" tunes 1 'a,b\nc,d\n'
check "a missing answer is named" fails_with "row 4 has no answer" tunes 1 'query,answer\na,b\n\nc\n'
check "an unquoted comma is named" fails_with "row 2 has more cells" tunes 1 'query,answer\na,b,c\n'
check "an open quote is named" fails_with "row 3 has a stray quote" tunes 1 'query,answer\na,b\n"c,d\ne,f\n'
check "another encoding is named" fails_with "save it as UTF-8" tunes 1 'query,answer\na,caf\xe9\nc,d\n'
check "one pair is too few" fails_with "at least two pairs" tunes 1 'query,answer\na,b\n'

check "a query must be UTF-8" fails_with UTF-8 embed $'caf\xe9'
check "a file needs lines" fails_with "has no lines" embed query /dev/null
check "another activation is refused" fails_with "config.json: hidden_act" changed config.json 's/"gelu"/"relu"/'
check "weights that are left over are listed" fails_with 'only the file has "encoder.layer.1' \
  changed config.json 's/"num_hidden_layers": [0-9]*/"num_hidden_layers": 1/'
report
