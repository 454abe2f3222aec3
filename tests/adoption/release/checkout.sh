# shellcheck shell=bash
# What the release tests take from the checkout and the machine.
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../.." && pwd)

# copy_checkout FOLDER: all that git doesn't ignore, committed or not.
copy_checkout() {
  mkdir -p "$1" &&
    git -C "$checkout" ls-files -z --cached --others --exclude-standard |
    tar -C "$checkout" --null --ignore-failed-read -T - -c | tar -C "$1" -x
}

# commit_checkout FOLDER: the same, as a repository of one commit.
commit_checkout() {
  copy_checkout "$1" && git -C "$1" init -q && git -C "$1" add -A &&
    git -C "$1" -c user.name=Test -c user.email=test@example.invalid -c commit.gpgsign=false commit -qm Copy
}

# Where this machine's apt gets Debian 12, unless WEFT_DEBIAN_MIRROR says.
debian_mirror() {
  # shellcheck disable=SC2016  # It is apt's own field.
  local mirror=${WEFT_DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' \
    'Origin: Debian' 'Codename: bookworm' | head -n 1)}
  if [[ -z $mirror ]]; then
    echo "apt knows no mirror of Debian 12. Run apt-get update, or set WEFT_DEBIAN_MIRROR." >&2
    return 1
  fi
  echo "$mirror"
}
