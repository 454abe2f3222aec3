#!/usr/bin/env bash
# Runs the tests that build the library again, and adds up their counts.
# usage: release.sh PART...
set -uo pipefail
here=$(dirname "$0")
# shellcheck source=tests/groups.sh
source "$here/groups.sh"

for part in "$@"; do
  case $part in
    threads | limits) group "$part" "$here/hardening/$part.sh" ;;
    gpus) group "$part" "$here/gpu/vendors.sh" "$here/../build/release" ;;
    fuzz) group "$part" "$here/fuzz/run.sh" ;;
    debian1? | ubuntu*) group "$part" "$here/adoption/release/bare.sh" "$part" ;;
    *) group "$part" "$here/adoption/release/$part.sh" ;;
  esac
done
report_groups
