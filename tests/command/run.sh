#!/usr/bin/env bash
# Uses the weft command as a user would, and checks the ```console blocks of its manual.
# usage: run.sh WEFT_EXECUTABLE
# shellcheck disable=SC2317  # The functions are called through check.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/support/tally.sh
source "$here/../support/tally.sh"
PATH=$(cd "$(dirname "$1")" && pwd):$PATH
cd "$work" || exit
exec </dev/null

# prints EXPECTED COMMAND...: it succeeds, with just this on standard output and nothing on error.
prints() {
  "${@:2}" >out 2>err && diff <(echo "$1") out && diff /dev/null err
}

# says PART COMMAND...
says() {
  "${@:2}" >out && head -c 10000 out && grep -qF -- "$1" out
}

# fails CODE PART COMMAND...: standard error has the part, and standard output nothing.
fails() {
  "${@:3}" >out 2>err
  local code=$?
  cat err
  ((code == $1)) && grep -qF -- "$2" err && diff /dev/null out
}

manual() {
  # shellcheck disable=SC2016  # These are Markdown's backquotes.
  sed -n '/^```console$/,/^```$/{/^```/!p}' "$here/../../docs/command.md" >expected
  sed -n 's/^\$ //p' expected | while IFS= read -r line; do
    echo "\$ $line"
    bash -c "$line" 2>&1 </dev/null
  done >printed
  [[ -s printed ]] && diff expected printed
}

# at_prompt KEYS: what weft writes to standard output while its input is a terminal.
at_prompt() {
  printf '%b' "$1" | script -qec 'weft eval >answers' /dev/null >screen && cat answers
}

check "the manual's examples" manual

check "--version" says "weft 0." weft --version
check "--help" says "Subcommands" weft --help
check "a subcommand's --help" says "--inline" weft eval --help
check "no subcommand" fails 2 "Usage" weft
check "an unknown subcommand" fails 2 "frobnicate" weft frobnicate
check "an unknown option" fails 2 "--fast" weft eval --fast 1
check "a bad option" fails 2 "f33" weft eval --type f33 1
check "a missing argument" fails 2 "SPEC" weft check
check "a full disk" fails 1 "can't write" bash -c 'weft eval 1 >/dev/full'

printf '# doubles\r\nx = [1,\r\n\t2,]\r\n\r\nx * 2\r\n' >double.txt
touch 7
check "a file as the argument" prints "[2., 4.]" weft eval double.txt
check "a file by option" prints "[2., 4.]" weft eval --file double.txt
check "standard input" prints "[2., 4.]" bash -c 'weft eval <double.txt'
check "a pipe by its name" prints "3." weft eval <(echo 1 + 2)
check "a number that is also a file's name" prints "7." weft eval 7
check "a program that starts like an option" prints "-2." weft eval '-floor(2.5)'
check "a missing file" fails 1 "can't open" weft eval lost.weft
check "an endless file" fails 1 "limit of 64 MiB" weft eval --file /dev/zero
check "a syntax error stops it before it runs" fails 1 "stdin:2:3" bash -c 'printf "1\n2 3" | weft eval'
check "--precision" prints "0.33" weft eval --precision 2 1/3
check "--type" prints "3" weft eval --type i32 7/2
check "--all" says "500.," weft eval --all 'arange(1001)'
check "--seed" test "$(weft eval --seed 1 'random_normal(2)')" != "$(weft eval 'random_normal(2)')"
check "devices" says "cpu" weft devices
check "one OpenMP place gives one thread" says "cpu    1 thread," \
  env -u OMP_NUM_THREADS OMP_PLACES='threads(1)' weft devices
check "--device" says "reference" weft eval --device reference 'explain([1, 2] * 2)'
check "a device with no such name" fails 2 "abacus" weft eval --device abacus 1
check "a GPU that isn't there" fails 1 "there is no " weft eval --device gpu:99 '[1, 2] * 2'
check "--trace" says "NaN detected" bash -c "weft eval --trace 'sqrt([-1, 4])' 2>&1 >/dev/null"
check "the prompt continues lines and outlives errors" prints "[2., 4.]" \
  at_prompt 'x = [1,\n2]\nx + y\nx +\nx\nexit\n'
check "the prompt shows errors" grep -qF "unknown name 'y'" screen
check "the prompt's help" says "relu_gate" at_prompt 'help\nexit\n'

check "check without shapes" says "sums over j" weft check 'ij,jk'
check "check counts the cheapest order" says "Cost: 16'000 op" weft check 'ij,jk,kl->il' 1000,2 2,1000 1000,2
check "check allocates nothing" says "Cost: 2e+15 op" weft check 'ij;jk=>ik' 100000,100000{,}
check "check with a named extent" says "shape b|" weft check 'b|i=>b|' 'b|3'
check "check of a bad spec" fails 1 "spec:1:9: result axis z" weft check 'ij;jk=>iz'
check "check of too few shapes" fails 1 "2, not 1" weft check 'i;i=>' 3
check "check of a bad --dim" fails 1 "as in k=3" weft check --dim k 'i=>ik'
check "check of an einops pattern" fails 1 "--as rearrange" weft check '(a b) -> a b'

weft eval 'save("a.npy", i16([[1, 2]])); save("b.npz", "名前", [1], "name", 2)'
head -c 130 a.npy >cut.npy
check "show of a .npy file" prints $'a.npy: .npy, i16, shape 1,2, 2 elements\n[[1, 2]]' weft show a.npy
check "show lines up wide names" prints \
  $'b.npz: .npz, 2 tensors\n  name  f32  shape ()  1 element\n  名前  f32  shape 1   1 element' weft show --list b.npz
check "show of a missing tensor" fails 1 'no tensor "x"' weft show b.npz x
check "show of a damaged file" fails 1 "cut off" weft show cut.npy
check "show of another kind of file" fails 1 "not a .npy, .npz, safetensors or IDX" weft show double.txt

# capped ARGUMENT...: weft, with 400 MB of address space and 10 seconds.
capped() { OMP_NUM_THREADS=1 prlimit --as=400000000 timeout 10 weft "$@"; }
repeated() { head -c "$2" /dev/zero | tr '\0' "$1"; }

# safetensors: a file whose header is standard input.
safetensors() {
  local bits size
  cat >header
  size=$(wc -c <header)
  for bits in 0 8 16 24 32 40 48 56; do printf '%b' "\\x$(printf %x $((size >> bits & 255)))"; done
  cat header
}

# Each of these says that it holds 4 TB. The bomb does hold 512 MB.
printf '\x93NUMPY\x01\x00\x45\x00%s\n' "{'descr': '<f4', 'fortran_order': False, 'shape': (1000000000000,),}" >huge.npy
head -c 1M /dev/zero | gzip >zeros.gz
for _ in {1..9}; do cat zeros.gz zeros.gz >twice.gz && mv twice.gz zeros.gz; done
gzip <huge.npy | cat - zeros.gz >bomb.npy.gz
safetensors <<<'{"x":{"dtype":"F32","shape":[1000000000000],"data_offsets":[0,4000000000000]}}' >huge.safetensors
check "a .npy file that claims terabytes" fails 1 "but it has 0" capped show huge.npy
check "a gzip bomb" fails 1 "but it has at most" capped show bomb.npy.gz
check "a safetensors file that claims terabytes" fails 1 'tensor "x": its data ends' capped show huge.safetensors
{ echo '{"x":' && repeated [ 1000000; } | safetensors >deep.safetensors
check "a header that nests deeply" fails 1 "nests more than 8" capped show deep.safetensors
check "a program that nests deeply" fails 1 "limit of 100" capped eval <(repeated '(' 1000000)
check "a line of 100 MB" fails 1 "limit of 64 MiB" capped eval <(repeated 1 100000000)
check "a million statements" fails 1 "limit of 100000" capped eval <(yes 1 | head -n 1000000)
check "a value that memory can't hold" fails 1 "out of memory" capped eval 'zeros(30000, 30000)'

empty='{"dtype":"U8","shape":[0],"data_offsets":[0,0]}'
{ printf '{"' && repeated x 200000 && echo "\":$empty" && seq -f ",\"%.0f\":$empty" 5000 && echo '}'; } |
  safetensors >long.safetensors
check "one long name doesn't widen every row" says "  5000  u8  shape 0" capped show --list long.safetensors

check "WEFT_DUMP prints what each pass leaves" \
  says "== after inlining" bash -c 'WEFT_DUMP=passes weft eval "sum(exp([1.0, 2.0]))" 2>&1'
check "WEFT_DUMP has one value" fails 1 "write passes, or unset it" env WEFT_DUMP=all weft eval 'exp([1.0])'
report
