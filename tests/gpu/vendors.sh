#!/usr/bin/env bash
# No kernel spills on the GPUs and at the sizes that run.sh leaves out. Debian's hipRTC is too old, so
# micromamba, mamba or conda installs conda-forge's.
# usage: vendors.sh BUILD_FOLDER
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/support/tally.sh
source "$here/../support/tally.sh"
# shellcheck source=tests/support/conda.sh
source "$here/../support/conda.sh"
suites=$1/tests/gpu/gpu_suites

check "ROCm 6.3 is installed" conda_environment "$work/rocm" hip-runtime-amd=6.3
for gpu in gfx90a gfx942 gfx1100; do
  check "hipRTC for $gpu" env WEFT_HIPRTC_LIBRARY="$work/rocm/lib/libhiprtc.so" "$suites" -tc="$gpu*"
done
check "the system's hipRTC for gfx1030" "$suites" -tc=gfx1030
check "NVRTC for sm_80" "$suites" -tc='sm_80*'
report
