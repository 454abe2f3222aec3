# shellcheck shell=bash
# Counts a script's checks, and gives it a scratch folder, $work.
passed=0
failed=0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# check DESCRIPTION COMMAND...
check() {
  if "${@:2}" >"$work/check.log" 2>&1; then
    passed=$((passed + 1))
  else
    failed=$((failed + 1))
    echo "FAILED: $1"
    tail -n 20 "$work/check.log"
  fi
}

# fails_with PATTERN COMMAND...
fails_with() {
  local message status
  message=$("${@:2}" 2>&1)
  status=$?
  echo "$message"
  ((status > 0 && status < 126)) && grep -aq -- "$1" <<<"$message"
}

report() {
  echo "$passed passed, $failed failed"
  ((failed == 0 && passed > 0))
}
