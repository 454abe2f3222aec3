// The functions of NCCL that Weft calls. RCCL has the same names and numbers.
// tests/gpu/declarations.cpp holds each to nccl.h.
#pragma once
#include "kernels/hip/runtime/vendor_calls.hpp"

namespace weft::detail::hip::calls {

/// By this the ranks find each other.
struct TeamId {
  char bytes[128];
};

inline constexpr Call<TeamId*> make_team_id{"ncclGetUniqueId", "ncclGetUniqueId"};
/// The communicator, the number of ranks, the id, and this rank.
inline constexpr Call<Handle*, int, TeamId, int> join_team{"ncclCommInitRank", "ncclCommInitRank"};
inline constexpr Call<Handle> leave_team{"ncclCommDestroy", "ncclCommDestroy"};
inline constexpr Call<> begin_group{"ncclGroupStart", "ncclGroupStart"};
inline constexpr Call<> end_group{"ncclGroupEnd", "ncclGroupEnd"};
/// From, to, the count, the type, the fold, the communicator, and the stream.
inline constexpr Call<const void*, void*, Size, int, int, Handle, Handle> all_reduce{
    "ncclAllReduce", "ncclAllReduce"};

inline constexpr int nccl_u64 = 5, nccl_f32 = 7, nccl_f64 = 8;
inline constexpr int nccl_sum = 0, nccl_maximum = 2;

}  // namespace weft::detail::hip::calls
