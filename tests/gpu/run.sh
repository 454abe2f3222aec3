#!/usr/bin/env bash
# Tests the GPU back end without a GPU: under emulation, and with the vendors' compilers and headers.
# usage: run.sh BUILD_FOLDER, of a build by GCC without sanitizers.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/support/tally.sh
source "$here/../support/tally.sh"
built=$(cd "$1" && pwd)/tests/gpu
cuda=${CUDA_HOME:-/usr/local/cuda}
export OMP_NUM_THREADS=1 WEFT_CACHE_DIR=$work/cache
unset WEFT_DEVICE WEFT_GPU_GRAPHS WEFT_BLAS

# suites TITLE [VARIABLE=VALUE...] [LOADER...] -- ARGUMENT...: prints a line, and notes the counts.
suites() {
  local title=$1 variables=() output good bad status start=$SECONDS
  while shift && [[ $1 != -- ]]; do variables+=("$1"); done
  output=$(env "${variables[@]}" "$built/gpu_suites" "${@:2}" 2>&1)
  status=$?
  read -r good bad < <(sed -nE 's/^\[doctest\] test cases:.* ([0-9]+) passed \| +([0-9]+) failed.*/\1 \2/p' <<<"$output")
  if ((${bad:-0} == 0 && (status != 0 || ${good:-0} == 0))); then bad=1; fi
  if ((bad > 0)); then echo "$output"; else grep 'registers\|^cost:' <<<"$output"; fi
  echo "$title: ${good:=0} of $((good + bad)), in $((SECONDS - start)) s"
  echo "$good $bad" >>"$work/counts"
}

# The kernels are built with ASan, whose library must be loaded first.
emulated=("LD_PRELOAD=$(g++ -print-file-name=libasan.so)" ASAN_OPTIONS=detect_leaks=0)
for library in HIP HIPRTC HIPBLASLT RCCL CUDA NVRTC CUBLASLT NCCL; do
  emulated+=("WEFT_${library}_LIBRARY=$built/libstand_in.so")
done
metered=("${emulated[@]}" WEFT_STAND_IN=metered WEFT_CACHE_DIR=)

# scenario NAME [VARIABLE=VALUE...]
scenario() { suites "$1" "${emulated[@]}" WEFT_STAND_IN="$1" "${@:2}" -- -ts=scenarios -tc="$1:*"; }

# install_copies FOLDER NAME...: of the stand-in.
install_copies() { for name in "${@:2}"; do install -D "$built/libstand_in.so" "$work/$1/$name"; done; }

on_amd() {
  suites "emulated gfx90a, waves of 64" "${emulated[@]}" WEFT_TEST_DEVICE=gpu:0 -- -ts=device,driver
  suites "emulated gfx1030, without matrix instructions" "${emulated[@]}" WEFT_TEST_DEVICE=gpu:1 -- -tc='matrix instr*'
  suites "emulated gfx1100, with WMMA" "${emulated[@]}" WEFT_STAND_IN=rdna_3 WEFT_TEST_DEVICE=gpu:1 -- -tc='matrix instr*'
  suites "bank conflicts on gfx90a" "${metered[@]}" WEFT_TEST_DEVICE=gpu:0 -- -ts=costs -tc='*bank conflict'
  suites "hipRTC for gfx90a" -- -tc='gfx90a,hipRTC*'
  for name in hip_5 rocm_7_2 rdna_4 ryzen integrated; do scenario $name; done
  scenario graphs_off WEFT_GPU_GRAPHS=0
  scenario graphs_on WEFT_GPU_GRAPHS=1 WEFT_STAND_IN=rocm_7_2
  scenario graphs_misspelt WEFT_GPU_GRAPHS=off
  install_copies rocm/lib libamdhip64.so.6.3.1 libhiprtc.so.{6,7}
  ln -s libamdhip64.so.6.3.1 "$work/rocm/lib/libamdhip64.so.6"
  scenario rocm_path ROCM_PATH="$work/rocm" WEFT_{HIP,HIPRTC}_LIBRARY=
  install_copies rocm/lib libhipblaslt.so.0
  scenario unsuitable_blas ROCM_PATH="$work/rocm" WEFT_{HIP,HIPRTC,HIPBLASLT}_LIBRARY=
  scenario no_pinned_memory
  scenario no_device
  scenario no_driver WEFT_{HIP,CUDA}_LIBRARY=/missing/library.so
  scenario no_compiler WEFT_HIPRTC_LIBRARY=/missing/library.so WEFT_CACHE_DIR=
}

on_nvidia() {
  suites "emulated sm_90, waves of 32" "${emulated[@]}" WEFT_TEST_DEVICE=gpu:2 -- -ts=device,driver
  suites "costs on sm_90" "${metered[@]}" WEFT_TEST_DEVICE=gpu:2 -- -ts=costs
  scenario new_nvidia
  for name in old_driver stub_library driver_mismatch large_stack many_modules; do scenario $name; done
  install_copies cuda/lib64 libnvrtc.so.{11.2,12,13}
  scenario three_nvrtcs CUDA_HOME="$work/cuda" WEFT_NVRTC_LIBRARY=
  if [[ -f $cuda/lib64/libnvrtc.so ]]; then
    # The loader mustn't know NVRTC's folder, as it doesn't when pip installed it.
    suites "NVRTC for sm_90" WEFT_NVRTC_LIBRARY="$cuda/lib64/libnvrtc.so" LD_LIBRARY_PATH= \
      ld.so --inhibit-cache -- -tc='sm_90*,NVRTC*'
  else
    echo "NVRTC for sm_90: not run, since $cuda has no NVRTC"
  fi
}

# Four at once write the same files of one cache, which a fifth then reads.
share_a_cache() {
  local jobs=() job run=(env "${emulated[@]}" WEFT_CACHE_DIR="$work/shared" "$built/gpu_suites" -tc='a pointer to*')
  for job in 1 2 3 4; do
    "${run[@]}" &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job" || return; done
  # Without a PATH, the stand-in can't compile.
  "${run[0]}" PATH=/missing "${run[@]:1}" && [[ $(find "$work/shared" -type f | wc -l) == 1 ]]
}

# sample NAME ARGUMENT...
sample() { env "${emulated[@]}" "$built/../../samples/$1" "${@:2}"; }
continues_a_text() {
  local model=$here/../fixtures/models/gpt2
  sample gpt2 --device gpu:2 --model "$model" --tokens 24 --expect "$model/plain.npy" "$(<"$model/plain.prompt")" |
    cmp - "$model/plain.txt"
}

# job ENDING TEXT TEST SETTINGS...: of tests/gpu/ranks, with a rank for each list of settings. It must
# print the text, and have the ending, which is "passes" or "fails".
job() {
  local ranks=() own settings output status
  for settings in "${@:4}"; do
    read -ra own <<<"$settings"
    ranks+=(: -n 1 env "${emulated[@]}" WEFT_DEVICE=gpu "${own[@]}" "$built/ranks" "$3")
  done
  # The ranks talk through shared memory alone. A job that hangs ends with status 124.
  output=$(UCX_TLS=self,sm timeout 120 mpirun "${ranks[@]:1}" 2>&1)
  status=$?
  echo "$output"
  [[ $output == *"$2"* && $status != 124 ]] && if [[ $1 == passes ]]; then ((status == 0)); else ((status != 0)); fi
}

on_several_gpus() {
  local first=WEFT_DEVICE=gpu:0 apart="WEFT_DEVICE=gpu:2 WEFT_STAND_IN=own_gpus"
  check "two ranks take a GPU each, and only one has graphs" job passes "summed by RCCL" on_gpus "" WEFT_GPU_GRAPHS=0
  check "large products make no rank wait" job passes "summed by RCCL" large_products "" ""
  check "ranks see different GPUs under one number" job passes "summed by NCCL" on_gpus "$apart" "$apart"
  check "a lone rank needs no library" job passes "summed by nothing" on_gpus WEFT_RCCL_LIBRARY=/missing/library.so
  check "ranks that share a GPU use MPI" job passes "ranks 0 and 1 share the GPU" on_the_host $first $first
  check "GPUs of two vendors use MPI" job passes "rank 0 has RCCL but rank 2 has NCCL" on_the_host "" "" ""
  check "all use MPI if one lacks the library" \
    job passes "rank 1 says: no RCCL: /missing/library.so" on_the_host "" WEFT_RCCL_LIBRARY=/missing/library.so
  check "all use MPI if one has no GPU" job passes "rank 1 computes on the CPU" on_the_host "" WEFT_DEVICE=cpu
  check "a team that can't be joined ends the job" job fails "NCCL_DEBUG=WARN" cannot_join "" ""
  check "a bad index that no rank waits for ends the job" job fails "The GPU has skipped" unread_bad_index "" ""
}

declares() { g++ -std=c++20 -fsyntax-only -I"$here/../.." "$@" "$here/declarations.cpp"; }

if [[ ! -f $built/libstand_in.so ]]; then
  echo "FAILED: the emulation isn't built, since it needs Boost.Context"
  echo "0 passed, 1 failed"
  exit 1
fi
on_amd &
on_nvidia
check "the declarations agree with HIP's headers" declares -DAMD
if [[ -f $cuda/include/nvrtc.h ]]; then
  check "the declarations agree with CUDA's headers" declares -isystem "$cuda/include"
else
  echo "CUDA's headers: not checked, since $cuda has none"
fi
check "processes share a cache" share_a_cache
if [[ -x $built/ranks ]]; then on_several_gpus; else echo "several GPUs: not run, since there is no MPICH"; fi
if [[ -x $built/../../samples/gpt2 ]]; then check "GPT-2 gives PyTorch's logits" continues_a_text; fi
wait

while read -r good bad; do ((passed += good, failed += bad)); done <"$work/counts"
report
