#!/usr/bin/env bash
# Runs a command in a minimal Debian 12, in a copy of the checkout at /weft. It needs root.
# usage: in_bare_root.sh FOLDER COMMAND...
# The first call makes the root in FOLDER. Later ones keep its packages and /weft/build.
set -euo pipefail
# shellcheck source=tests/adoption/release/checkout.sh
source "$(dirname "$0")/checkout.sh"
if (($# < 2 || EUID != 0)); then
  echo "usage, as root: in_bare_root.sh FOLDER COMMAND..." >&2
  exit 2
fi
root=$(realpath -m "$1")
# Mounts and processes end with these namespaces, however the command ends.
apart=(unshare --mount --pid --fork --kill-child)

if [[ ! -d $root/weft ]]; then
  if [[ -e $root && -n $(ls -A "$root") ]]; then
    echo "$root isn't empty, and isn't a root that this script made." >&2
    exit 1
  fi
  mirror=$(debian_mirror)
  "${apart[@]}" --mount-proc debootstrap --variant=minbase bookworm "$root" "$mirror" >&2
  # It reaches the network as this machine does.
  cp /etc/hosts "$root/etc"
  if [[ -d /usr/local/share/ca-certificates ]]; then
    cp -r /usr/local/share/ca-certificates "$root/usr/local/share"
  fi
  mkdir "$root/weft"
fi
find "$root/weft" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
copy_checkout "$root/weft"

# shellcheck disable=SC2016  # The inner shell expands these.
exec "${apart[@]}" --mount-proc="$root/proc" sh -ec 'mount --rbind /dev "$0/dev"; mount --rbind /sys "$0/sys"
  exec chroot "$0" env -i -C /weft HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin "$@"' "$root" \
  ${http_proxy:+"http_proxy=$http_proxy"} ${https_proxy:+"https_proxy=$https_proxy"} "${@:2}"
