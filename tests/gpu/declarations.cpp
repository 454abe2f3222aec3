// Holds Weft's declarations to one vendor's headers. It passes if it compiles, with -DAMD or
// without.
#include "kernels/hip/runtime/blas_calls.hpp"
#include "kernels/hip/runtime/collective_calls.hpp"
#include "kernels/hip/runtime/vendor_calls.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>

#ifdef AMD
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#if __has_include(<amd_comgr/amd_comgr.h>)
#include <amd_comgr/amd_comgr.h>
#else
#include <amd_comgr.h>
#endif
#define COLLECTIVES <rccl/rccl.h>
#define NAME hip
#define EITHER(amd, nvidia) amd
#else
#include <cuda.h>
#include <nvrtc.h>
#define COLLECTIVES <nccl.h>
#define NAME cuda
#define EITHER(amd, nvidia) nvidia
#endif
#if __has_include(COLLECTIVES)
#include COLLECTIVES
#endif

using namespace weft::detail::hip;
using namespace weft::detail::hip::calls;

/// Whether they are passed alike, and point to what is passed alike.
template <class Ours, class Theirs>
constexpr bool alike() {
  if constexpr (std::is_void_v<Ours> || std::is_void_v<Theirs>) {
    return std::is_void_v<Ours>;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else {
    return sizeof(Ours) == sizeof(Theirs) && std::is_class_v<Ours> == std::is_class_v<Theirs> &&
           !std::is_floating_point_v<Theirs>;
  }
}

template <class... Ours, class Status, class... Theirs>
constexpr bool declares(Call<Ours...> call, std::string_view name,
                        Status (* /*function*/)(Theirs...)) {
  return call.NAME == name && sizeof(Status) == sizeof(int) && (alike<Ours, Theirs>() && ...);
}

// The name is taken after expansion, since CUDA's headers rename functions by macros.
#define TEXT(function) #function
#define ONE(call, function) static_assert(declares(call, TEXT(function), function))
#define BOTH(call, amd, nvidia) ONE(call, EITHER(amd, nvidia))

BOTH(init, hipInit, cuInit);
BOTH(count_devices, hipGetDeviceCount, cuDeviceGetCount);
BOTH(get_device, hipDeviceGet, cuDeviceGet);
BOTH(device_name, hipDeviceGetName, cuDeviceGetName);
BOTH(device_memory, hipDeviceTotalMem, cuDeviceTotalMem);
BOTH(device_attribute, hipDeviceGetAttribute, cuDeviceGetAttribute);
BOTH(bus_address, hipDeviceGetPCIBusId, cuDeviceGetPCIBusId);
BOTH(driver_version, hipRuntimeGetVersion, cuDriverGetVersion);
BOTH(release, hipFree, cuMemFree);
BOTH(upload, hipMemcpyHtoDAsync, cuMemcpyHtoDAsync);
BOTH(download, hipMemcpyDtoHAsync, cuMemcpyDtoHAsync);
BOTH(copy, hipMemcpyDtoDAsync, cuMemcpyDtoDAsync);
BOTH(calls::fill, hipMemsetD8Async, cuMemsetD8Async);
BOTH(create_stream, hipStreamCreateWithFlags, cuStreamCreate);
BOTH(synchronise, hipStreamSynchronize, cuStreamSynchronize);
BOTH(create_event, hipEventCreateWithFlags, cuEventCreate);
BOTH(record_event, hipEventRecord, cuEventRecord);
BOTH(follow_event, hipStreamWaitEvent, cuStreamWaitEvent);
BOTH(wait_for_event, hipEventSynchronize, cuEventSynchronize);
BOTH(destroy_event, hipEventDestroy, cuEventDestroy);
BOTH(load_module, hipModuleLoadData, cuModuleLoadData);
BOTH(unload_module, hipModuleUnload, cuModuleUnload);
BOTH(get_function, hipModuleGetFunction, cuModuleGetFunction);
BOTH(launch, hipModuleLaunchKernel, cuLaunchKernel);
BOTH(begin_capture, hipStreamBeginCapture, cuStreamBeginCapture);
BOTH(end_capture, hipStreamEndCapture, cuStreamEndCapture);
BOTH(instantiate, hipGraphInstantiateWithFlags, cuGraphInstantiateWithFlags);
BOTH(destroy_graph, hipGraphDestroy, cuGraphDestroy);
BOTH(replay, hipGraphLaunch, cuGraphLaunch);
BOTH(destroy_replay, hipGraphExecDestroy, cuGraphExecDestroy);
BOTH(compiler_version, hiprtcVersion, nvrtcVersion);
BOTH(create_program, hiprtcCreateProgram, nvrtcCreateProgram);
BOTH(compile, hiprtcCompileProgram, nvrtcCompileProgram);
BOTH(log_size, hiprtcGetProgramLogSize, nvrtcGetProgramLogSize);
BOTH(calls::log, hiprtcGetProgramLog, nvrtcGetProgramLog);
BOTH(image_size, hiprtcGetCodeSize, nvrtcGetCUBINSize);
BOTH(image, hiprtcGetCode, nvrtcGetCUBIN);
BOTH(destroy_program, hiprtcDestroyProgram, nvrtcDestroyProgram);

static_assert(out_of_memory == EITHER(hipErrorOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY));
static_assert(no_device == EITHER(hipErrorNoDevice, CUDA_ERROR_NO_DEVICE));
static_assert(invalid_image == EITHER(hipErrorInvalidImage, CUDA_ERROR_INVALID_IMAGE));
static_assert(no_binary_for_gpu == EITHER(hipErrorNoBinaryForGpu, CUDA_ERROR_NO_BINARY_FOR_GPU));
static_assert(non_blocking_stream == EITHER(hipStreamNonBlocking, CU_STREAM_NON_BLOCKING));
static_assert(untimed_event == EITHER(hipEventDisableTiming, CU_EVENT_DISABLE_TIMING));
static_assert(capture_this_thread ==
              EITHER(hipStreamCaptureModeThreadLocal, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));

#ifdef NCCL_MAJOR
ONE(make_team_id, ncclGetUniqueId);
ONE(join_team, ncclCommInitRank);
ONE(leave_team, ncclCommDestroy);
ONE(begin_group, ncclGroupStart);
ONE(end_group, ncclGroupEnd);
ONE(all_reduce, ncclAllReduce);
static_assert(nccl_u64 == ncclUint64 && nccl_f32 == ncclFloat32 && nccl_f64 == ncclFloat64);
static_assert(nccl_sum == ncclSum && nccl_maximum == ncclMax);
#endif

#ifdef AMD
// Templates overload these two.
static_assert(declares(allocate, "hipMalloc",
                       static_cast<hipError_t (*)(void**, size_t)>(hipMalloc)));
static_assert(declares(allocate_pinned, "hipHostMalloc",
                       static_cast<hipError_t (*)(void**, size_t, unsigned)>(hipHostMalloc)));
ONE(current_device, hipGetDevice);
ONE(set_device, hipSetDevice);
ONE(count_isas, amd_comgr_get_isa_count);
ONE(isa_name, amd_comgr_get_isa_name);
static_assert(hip_integrated_attribute == hipDeviceAttributeIntegrated);
static_assert(std::is_same_v<decltype(hipGetErrorName), const char*(hipError_t)>);
// From version 6 on, the header gives the name to another function.
#if HIP_VERSION_MAJOR < 6
ONE(device_properties, hipGetDeviceProperties);
static_assert(sizeof(HipProperties) >= sizeof(hipDeviceProp_t));
static_assert(offsetof(HipProperties, wave) == offsetof(hipDeviceProp_t, warpSize));
static_assert(offsetof(HipProperties, architecture) == offsetof(hipDeviceProp_t, gcnArchName));
#endif
#else
ONE(allocate, cuMemAlloc);
ONE(allocate_pinned, cuMemHostAlloc);
ONE(retain_context, cuDevicePrimaryCtxRetain);
ONE(current_context, cuCtxGetCurrent);
ONE(set_context, cuCtxSetCurrent);
ONE(function_attribute, cuFuncGetAttribute);
ONE(get_limit, cuCtxGetLimit);
ONE(set_limit, cuCtxSetLimit);
ONE(cuda_error_name, cuGetErrorName);
ONE(count_architectures, nvrtcGetNumSupportedArchs);
ONE(architectures, nvrtcGetSupportedArchs);
ONE(ptx_size, nvrtcGetPTXSize);
ONE(ptx, nvrtcGetPTX);
#if CUDA_VERSION >= 13000
static_assert(std::ranges::equal(
    lasting_cuda_errors,
    std::array{CUDA_ERROR_CONTAINED, CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_LAUNCH_TIMEOUT,
               CUDA_ERROR_ASSERT, CUDA_ERROR_HARDWARE_STACK_ERROR, CUDA_ERROR_ILLEGAL_INSTRUCTION,
               CUDA_ERROR_MISALIGNED_ADDRESS, CUDA_ERROR_INVALID_ADDRESS_SPACE,
               CUDA_ERROR_INVALID_PC, CUDA_ERROR_LAUNCH_FAILED, CUDA_ERROR_TENSOR_MEMORY_LEAK,
               CUDA_ERROR_MPS_CLIENT_TERMINATED, CUDA_ERROR_EXTERNAL_DEVICE}));
#endif
static_assert(cuda_integrated_attribute == CU_DEVICE_ATTRIBUTE_INTEGRATED);
static_assert(stack_attribute == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
static_assert(stack_limit == CU_LIMIT_STACK_SIZE);
static_assert(cuda_stub_library == CUDA_ERROR_STUB_LIBRARY);
static_assert(cuda_driver_mismatch == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
static_assert(wave_attribute == CU_DEVICE_ATTRIBUTE_WARP_SIZE);
static_assert(major_attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(minor_attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
#endif

#if !defined(AMD) && __has_include(<cublasLt.h>)
#include <cublasLt.h>
ONE(create_blas, cublasLtCreate);
ONE(create_layout, cublasLtMatrixLayoutCreate);
ONE(create_product, cublasLtMatmulDescCreate);
ONE(create_preference, cublasLtMatmulPreferenceCreate);
ONE(set_in_layout, cublasLtMatrixLayoutSetAttribute);
ONE(set_in_product, cublasLtMatmulDescSetAttribute);
ONE(set_in_preference, cublasLtMatmulPreferenceSetAttribute);
ONE(destroy_layout, cublasLtMatrixLayoutDestroy);
ONE(destroy_product, cublasLtMatmulDescDestroy);
ONE(destroy_preference, cublasLtMatmulPreferenceDestroy);
ONE(choose_algorithm, cublasLtMatmulAlgoGetHeuristic);
ONE(multiply, cublasLtMatmul);
static_assert(sizeof(Choice) >= sizeof(cublasLtMatmulHeuristicResult_t));
static_assert(offsetof(cublasLtMatmulHeuristicResult_t, algo) == 0);
static_assert(cuda_blas.batch_count == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
static_assert(cuda_blas.batch_stride == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
static_assert(cuda_blas.op_of_a == CUBLASLT_MATMUL_DESC_TRANSA);
static_assert(cuda_blas.op_of_b == CUBLASLT_MATMUL_DESC_TRANSB);
static_assert(cuda_blas.epilogue == CUBLASLT_MATMUL_DESC_EPILOGUE);
static_assert(cuda_blas.bias == CUBLASLT_MATMUL_DESC_BIAS_POINTER);
static_assert(cuda_blas.bias_type == CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE);
static_assert(cuda_blas.as_it_is == CUBLAS_OP_N && cuda_blas.transposed == CUBLAS_OP_T);
static_assert(cuda_blas.in_f32 == CUBLAS_COMPUTE_32F && cuda_blas.in_f64 == CUBLAS_COMPUTE_64F);
static_assert(cuda_blas.in_tf32 == CUBLAS_COMPUTE_32F_FAST_TF32);
static_assert(blas_f32 == CUDA_R_32F && blas_f64 == CUDA_R_64F);
static_assert(blas_f16 == CUDA_R_16F && blas_bf16 == CUDA_R_16BF);
static_assert(no_epilogue == CUBLASLT_EPILOGUE_DEFAULT && bias_epilogue == CUBLASLT_EPILOGUE_BIAS);
static_assert((relu_epilogue | bias_epilogue) == CUBLASLT_EPILOGUE_RELU_BIAS);
static_assert((gelu_epilogue | bias_epilogue) == CUBLASLT_EPILOGUE_GELU_BIAS);
static_assert(most_workspace == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
static_assert(allowed_reductions == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK);
static_assert(reduction_in_compute_type == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
static_assert(first_alignment == CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES);
static_assert(first_alignment + 3 == CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES);
#endif
