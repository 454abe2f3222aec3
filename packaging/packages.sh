# shellcheck shell=bash disable=SC2034
# The Debian packages that the launcher's commands need, and how it installs them.
# Where the releases of Debian and Ubuntu differ, a package is a choice, written as in debian/control
# but with no spaces. The first that the system has is taken.

library_packages=(g++ meson ninja-build pkg-config 'libboost-dev(>=1.81)|libboost1.81-dev' libfmt-dev
  libhwy-dev zlib1g-dev libzip-dev nlohmann-json3-dev libdlpack-dev libcli11-dev 'libopenblas0|liblapack3')
declare -A sample_packages=(
  [mlp]=dataset-fashion-mnist
  [cnn]=dataset-fashion-mnist
  [words]=wamerican
  [gpt]=fortunes
  [chat]="libcurl4-openssl-dev ca-certificates libpcre2-dev libutf8proc-dev"
  [embed]="libcurl4-openssl-dev ca-certificates libcsv-dev libutf8proc-dev"
  [gpt2]="libcurl4-openssl-dev ca-certificates libpcre2-dev"
  [pretrain]="fortunes libcurl4-openssl-dev ca-certificates libpcre2-dev"
  [resnet]="libcurl4-openssl-dev ca-certificates libstb-dev"
  [parallel]="dataset-fashion-mnist mpich libmpich-dev"
)
clang_19_packages=(clang-19 libomp-19-dev libclang-rt-19-dev)
# libzip.pc names its compressors and OpenSSL for a static link, but libzip-dev doesn't bring them.
adoption_packages=(cmake libbz2-dev liblzma-dev libzstd-dev libssl-dev libeigen3-dev libxtensor-dev
  libmpich-dev)
read -ra test_packages <<<"${sample_packages[*]} ${adoption_packages[*]}"
test_packages+=(gdb libamdhip64-dev 'libboost-context-dev(>=1.81)|libboost-context1.81-dev')
suite_packages=(doctest-dev librapidcheck-dev)
bench_packages=(libopenblas-dev libeigen3-dev libxtensor-dev libxsimd-dev time)
declare -A release_packages=(
  [wrap]=git
  [debian]="git xz-utils build-essential debhelper debootstrap"
  [clang]="${clang_19_packages[*]} ${adoption_packages[*]}"
  [aarch64]="g++-aarch64-linux-gnu qemu-user"
  [debian12]="git debootstrap"
  [debian13]="git debootstrap"
  [ubuntu24.04]="git debootstrap zstd"
  [conda]=binutils
  [threads]="${clang_19_packages[*]}"
  [gpus]="binutils libamdhip64-dev"
  [limits]=util-linux
  [fuzz]="${clang_19_packages[*]}"
)

unchecked_packages=()

# Without dpkg there is no telling what is installed, so the list waits until something fails.
name_unchecked_packages() {
  (($? == 0)) ||
    echo "dev: if something is missing, install your system's versions of these Debian packages: ${unchecked_packages[*]}" >&2
}

# give_up REASON PACKAGE...
give_up() {
  local packages=("${@:2}")
  printf 'dev: %s. Install these packages, for example as root with:\n  apt-get satisfy %s\n' \
    "$1" "${packages[*]@Q}" >&2
  exit 1
}

# is_installed PACKAGE
is_installed() {
  local choices choice state version
  IFS='|' read -ra choices <<<"$1"
  for choice in "${choices[@]}"; do
    # There is a line for each architecture.
    while read -r state version; do
      [[ $state == installed ]] || continue
      [[ $choice =~ \>=(.*)\) ]] || return 0
      if dpkg --compare-versions "$version" ge "${BASH_REMATCH[1]}"; then return 0; fi
    done < <(dpkg-query -W -f '${db:Status-Status} ${Version}\n' "${choice%%(*}" 2>/dev/null)
  done
  return 1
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
    is_installed "$package" || missing+=("$package")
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
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get satisfy -y -qq --no-install-recommends \
    "${missing[@]}" >/dev/null ||
    give_up "apt-get failed (on Ubuntu, its sources must include universe)" "${missing[@]}"
}

# Sets $clang. The runtimes wait for the choice, since they must be of the same version.
need_clang() {
  need 'clang-19|clang-18'
  # shellcheck source=packaging/clang.sh
  source "$(dirname "${BASH_SOURCE[0]}")/clang.sh"
  need "libomp-$clang_version-dev" "libclang-rt-$clang_version-dev"
}

# Ubuntu 24.04 builds MPICH for PMIx, which its own launcher doesn't speak, so Open MPI's goes on
# PATH. Its mpich.pc also names libraries that libmpich-dev doesn't bring.
complete_mpich() {
  if command -v mpirun.mpich >/dev/null && [[ $(pkg-config --libs mpich) == *-lpmix* ]]; then
    need openmpi-bin libhwloc-dev libpmix-dev libucx-dev
    PATH=$(realpath "$(dirname "${BASH_SOURCE[0]}")/pmix"):$PATH
  fi
}
