// The functions of HIP and of CUDA that Weft calls, declared here so that building needs neither.
// tests/gpu/declarations.cpp holds each to the vendors' headers.
#pragma once
#include <cstddef>

namespace weft::detail::hip {

/// A function's two names, and its parameters. It returns a status, of which 0 is success. Handles
/// and device addresses are `void*`.
template <class... Parameters>
struct Call {
  const char *hip, *cuda;
};

namespace calls {

using Handle = void*;
using Size = std::size_t;

inline constexpr Call<unsigned> init{"hipInit", "cuInit"};
inline constexpr Call<int*> count_devices{"hipGetDeviceCount", "cuDeviceGetCount"};
inline constexpr Call<int*, int> get_device{"hipDeviceGet", "cuDeviceGet"};
inline constexpr Call<char*, int, int> device_name{"hipDeviceGetName", "cuDeviceGetName"};
inline constexpr Call<Size*, int> device_memory{"hipDeviceTotalMem", "cuDeviceTotalMem_v2"};
inline constexpr Call<int*, int, int> device_attribute{"hipDeviceGetAttribute",
                                                       "cuDeviceGetAttribute"};
inline constexpr Call<char*, int, int> bus_address{"hipDeviceGetPCIBusId", "cuDeviceGetPCIBusId"};
inline constexpr Call<int*> driver_version{"hipRuntimeGetVersion", "cuDriverGetVersion"};

inline constexpr Call<void**, Size> allocate{"hipMalloc", "cuMemAlloc_v2"};
inline constexpr Call<void*> release{"hipFree", "cuMemFree_v2"};
inline constexpr Call<void**, Size, unsigned> allocate_pinned{"hipHostMalloc", "cuMemHostAlloc"};
using Copy = Call<void*, void*, Size, Handle>;
inline constexpr Copy upload{"hipMemcpyHtoDAsync", "cuMemcpyHtoDAsync_v2"};
inline constexpr Copy download{"hipMemcpyDtoHAsync", "cuMemcpyDtoHAsync_v2"};
inline constexpr Copy copy{"hipMemcpyDtoDAsync", "cuMemcpyDtoDAsync_v2"};
inline constexpr Call<void*, unsigned char, Size, Handle> fill{"hipMemsetD8Async",
                                                               "cuMemsetD8Async"};

inline constexpr Call<Handle*, unsigned> create_stream{"hipStreamCreateWithFlags",
                                                       "cuStreamCreate"};
inline constexpr Call<Handle> synchronise{"hipStreamSynchronize", "cuStreamSynchronize"};

inline constexpr Call<Handle*, unsigned> create_event{"hipEventCreateWithFlags", "cuEventCreate"};
/// The event, and the stream.
inline constexpr Call<Handle, Handle> record_event{"hipEventRecord", "cuEventRecord"};
/// The stream, the event, and flags.
inline constexpr Call<Handle, Handle, unsigned> follow_event{"hipStreamWaitEvent",
                                                             "cuStreamWaitEvent"};
inline constexpr Call<Handle> wait_for_event{"hipEventSynchronize", "cuEventSynchronize"};
inline constexpr Call<Handle> destroy_event{"hipEventDestroy", "cuEventDestroy_v2"};

inline constexpr Call<Handle*, const void*> load_module{"hipModuleLoadData", "cuModuleLoadData"};
inline constexpr Call<Handle> unload_module{"hipModuleUnload", "cuModuleUnload"};
inline constexpr Call<Handle*, Handle, const char*> get_function{"hipModuleGetFunction",
                                                                 "cuModuleGetFunction"};
/// The grid, the block, bytes of dynamic shared memory, the stream, the arguments, and extras.
inline constexpr Call<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                      Handle, void**, void**>
    launch{"hipModuleLaunchKernel", "cuLaunchKernel"};

inline constexpr Call<Handle, int> begin_capture{"hipStreamBeginCapture",
                                                 "cuStreamBeginCapture_v2"};
inline constexpr Call<Handle, Handle*> end_capture{"hipStreamEndCapture", "cuStreamEndCapture"};
inline constexpr Call<Handle*, Handle, unsigned long long> instantiate{
    "hipGraphInstantiateWithFlags", "cuGraphInstantiateWithFlags"};
inline constexpr Call<Handle> destroy_graph{"hipGraphDestroy", "cuGraphDestroy"};
inline constexpr Call<Handle, Handle> replay{"hipGraphLaunch", "cuGraphLaunch"};
inline constexpr Call<Handle> destroy_replay{"hipGraphExecDestroy", "cuGraphExecDestroy"};

inline constexpr Call<int*> current_device{"hipGetDevice", nullptr};
inline constexpr Call<int> set_device{"hipSetDevice", nullptr};
inline constexpr Call<void*, int> device_properties{"hipGetDeviceProperties", nullptr};
/// It alone returns text.
inline constexpr Call<int> hip_error_name{"hipGetErrorName", nullptr};

inline constexpr Call<Handle*, int> retain_context{nullptr, "cuDevicePrimaryCtxRetain"};
inline constexpr Call<Handle*> current_context{nullptr, "cuCtxGetCurrent"};
inline constexpr Call<Handle> set_context{nullptr, "cuCtxSetCurrent"};
inline constexpr Call<int*, int, Handle> function_attribute{nullptr, "cuFuncGetAttribute"};
inline constexpr Call<Size*, int> get_limit{nullptr, "cuCtxGetLimit"};
inline constexpr Call<int, Size> set_limit{nullptr, "cuCtxSetLimit"};
inline constexpr Call<int, const char**> cuda_error_name{nullptr, "cuGetErrorName"};

// The compilers.
inline constexpr Call<int*, int*> compiler_version{"hiprtcVersion", "nvrtcVersion"};
inline constexpr Call<Handle*, const char*, const char*, int, const char**, const char**>
    create_program{"hiprtcCreateProgram", "nvrtcCreateProgram"};
inline constexpr Call<Handle, int, const char**> compile{"hiprtcCompileProgram",
                                                         "nvrtcCompileProgram"};
inline constexpr Call<Handle, Size*> log_size{"hiprtcGetProgramLogSize", "nvrtcGetProgramLogSize"};
inline constexpr Call<Handle, char*> log{"hiprtcGetProgramLog", "nvrtcGetProgramLog"};
inline constexpr Call<Handle, Size*> image_size{"hiprtcGetCodeSize", "nvrtcGetCUBINSize"};
inline constexpr Call<Handle, char*> image{"hiprtcGetCode", "nvrtcGetCUBIN"};
inline constexpr Call<Handle*> destroy_program{"hiprtcDestroyProgram", "nvrtcDestroyProgram"};

inline constexpr Call<int*> count_architectures{nullptr, "nvrtcGetNumSupportedArchs"};
inline constexpr Call<int*> architectures{nullptr, "nvrtcGetSupportedArchs"};
inline constexpr Call<Handle, Size*> ptx_size{nullptr, "nvrtcGetPTXSize"};
inline constexpr Call<Handle, char*> ptx{nullptr, "nvrtcGetPTX"};

// hipRTC's back end.
inline constexpr Call<Size*> count_isas{"amd_comgr_get_isa_count", nullptr};
inline constexpr Call<Size, const char**> isa_name{"amd_comgr_get_isa_name", nullptr};

// Both vendors give these the same numbers.
inline constexpr int out_of_memory = 2, no_device = 100, invalid_image = 200,
                     no_binary_for_gpu = 209;
inline constexpr unsigned non_blocking_stream = 1, untimed_event = 2;
inline constexpr int capture_this_thread = 1;

// Attributes, which are CUDA's unless they say otherwise.
inline constexpr int wave_attribute = 10, major_attribute = 75, minor_attribute = 76;
inline constexpr int cuda_integrated_attribute = 18, hip_integrated_attribute = 16;

/// The bytes of each thread's stack: what a function needs, and what the context has.
inline constexpr int stack_attribute = 3, stack_limit = 0;

inline constexpr int cuda_stub_library = 34, cuda_driver_mismatch = 803;
/// After one of these, by cuda.h, all further work in the process fails too.
inline constexpr int lasting_cuda_errors[] = {226, 700, 702, 710, 714, 715, 716,
                                              717, 718, 719, 721, 810, 911};

/// What Weft reads of HIP 5's hipDeviceProp_t. Later versions keep this layout under the function's
/// old name, while they renumber many of the attributes.
struct alignas(8) HipProperties {
  char before[276];
  int wave;
  char between[116];
  char architecture[256];
  char after[1396];
};

}  // namespace calls
}  // namespace weft::detail::hip
