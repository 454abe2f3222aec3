# shellcheck shell=bash disable=SC2034
# The Debian packages that the launcher's commands need, and how it installs them.

library_packages=(g++ meson ninja-build pkg-config libboost1.81-dev libfmt-dev libhwy-dev zlib1g-dev
  libzip-dev nlohmann-json3-dev libdlpack-dev libcli11-dev)
declare -A sample_packages=(
  [mlp]=dataset-fashion-mnist
  [cnn]=dataset-fashion-mnist
  [words]=wamerican
  [gpt]=fortunes
  [gpt2]="libcurl4-openssl-dev ca-certificates libpcre2-dev"
  [resnet]="libcurl4-openssl-dev ca-certificates libstb-dev"
  [parallel]="dataset-fashion-mnist mpich libmpich-dev"
)
clang_packages=(clang-19 libomp-19-dev libclang-rt-19-dev)
# libzip.pc names bzip2 and OpenSSL for a static link, but libzip-dev doesn't bring them.
adoption_packages=(cmake libbz2-dev libssl-dev libeigen3-dev libxtensor-dev libmpich-dev)
read -ra test_packages <<<"${sample_packages[*]} ${clang_packages[*]} ${adoption_packages[*]}"
test_packages+=(gdb libamdhip64-dev libboost-context1.81-dev)
suite_packages=(doctest-dev librapidcheck-dev)
bench_packages=(libopenblas-dev libeigen3-dev libxtensor-dev libxsimd-dev time)
declare -A release_packages=(
  [wrap]=git
  [debian]="git xz-utils build-essential debhelper debootstrap"
  [clang]="${clang_packages[*]} ${adoption_packages[*]}"
  [aarch64]="g++-aarch64-linux-gnu qemu-user"
  [bare]="git debootstrap"
  [threads]="${clang_packages[*]}"
  [limits]=util-linux
  [fuzz]="${clang_packages[*]}"
)

unchecked_packages=()

# Without dpkg there is no telling what is installed, so the list waits until something fails.
name_unchecked_packages() {
  (($? == 0)) ||
    echo "dev: if something is missing, install your system's versions of these Debian packages: ${unchecked_packages[*]}" >&2
}

# give_up REASON PACKAGE...
give_up() {
  printf 'dev: %s. Install these packages, for example as root with:\n  apt-get install %s\n' "$1" "${*:2}" >&2
  exit 1
}

# need PACKAGE...
need() {
  local package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    unchecked_packages+=("$@")
    trap name_unchecked_packages EXIT
    return
  fi
  for package in $(printf '%s\n' "$@" | sort -u); do
    # There is a line for each architecture.
    [[ $'\n'$(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == *$'\n'installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  command -v apt-get >/dev/null || give_up "there is no apt-get here" "${missing[@]}"
  if [[ $(id -u) != 0 ]]; then
    command -v sudo >/dev/null || give_up "you aren't root, and there is no sudo" "${missing[@]}"
    as_root=(sudo)
    sudo true || give_up "sudo refused" "${missing[@]}"
  fi
  echo "dev: installing ${missing[*]}" >&2
  # One source that can't be reached needn't be the one that has these.
  "${as_root[@]}" apt-get update -qq >/dev/null || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    "${missing[@]}" >/dev/null || give_up "apt-get failed" "${missing[@]}"
}
