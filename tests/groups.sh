# shellcheck shell=bash
# Runs groups of tests, each of which ends with its count or with doctest's, and adds those up.
counts=$(mktemp)
trap 'rm -f "$counts"' EXIT

# group TITLE COMMAND...
group() {
  local output status good bad start=$SECONDS
  output=$("${@:2}" 2>&1)
  status=$?
  read -r good bad < <(sed -nE 's/^\[doctest\] test cases:.* ([0-9]+) passed \| +([0-9]+) failed.*/\1 \2/p
    s/^([0-9]+) passed, ([0-9]+) failed$/\1 \2/p' <<<"$output" | tail -n 1)
  if ((${bad:-0} == 0 && (status != 0 || ${good:-0} == 0))); then bad=1; fi
  if ((bad > 0)); then echo "$output"; fi
  echo "$1: ${good:=0} of $((good + bad)), in $((SECONDS - start)) s"
  echo "$good $bad" >>"$counts"
}

report_groups() {
  awk '{ passed += $1; failed += $2 } END { print passed " passed, " failed " failed"; exit failed > 0 }' "$counts"
}
