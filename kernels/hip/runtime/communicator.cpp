#include "kernels/hip/runtime/communicator.hpp"
#include "dsl/core/fail.hpp"
#include "kernels/hip/runtime/collective_calls.hpp"

#include <exception>
#include <vector>

namespace weft::detail::hip {
namespace {

/// The one beside the runtime comes first, since it was built for that.
Whereabouts whereabouts_of_rccl() {
  const std::filesystem::path folder = Library::driver(Vendor::amd).file().parent_path();
  return {"RCCL", "WEFT_RCCL_LIBRARY", {folder / "librccl.so.1", "librccl.so.1"}};
}

/// It is packaged apart from the toolkit, and so is mostly on the loader's path.
Whereabouts whereabouts_of_nccl() {
  return {"NCCL", "WEFT_NCCL_LIBRARY", toolkit_files("libnccl", {"2"})};
}

}  // namespace

const Library& collective_library(Vendor vendor) {
  // Never destroyed, since a static's destructor may still leave a team.
  if (vendor == Vendor::amd) {
    static const auto* const rccl = new Library(Library::first(vendor, whereabouts_of_rccl()));
    return *rccl;
  }
  static const auto* const nccl = new Library(Library::first(vendor, whereabouts_of_nccl()));
  return *nccl;
}

Communicator::Communicator(Gpu& gpu, const Peers& peers)
    : gpu_(gpu), library_(collective_library(gpu.hardware().target.vendor)) {
  const Gpu::Entered entered(gpu_);
  calls::TeamId own{};
  if (peers.rank == 0) call(calls::make_team_id, &own);
  std::vector<calls::TeamId> ids(peers.size);
  peers.gather(&own, ids.data(), sizeof own);
  // The library allocates for itself, and can't ask the pool.
  gpu_.pool().empty();
  call(calls::join_team, &handle_, peers.size, ids[0], peers.rank);
}

Communicator::~Communicator() {
  // Leaving waits for the other ranks, which don't know that this one is about to end the job.
  if (std::uncaught_exceptions() > 0) return;
  clean_up([&] {
    const Gpu::Entered entered(gpu_);
    gpu_.stream().wait();
    call(calls::leave_team, handle_);
  });
}

void Communicator::check(const char* function, int status) const {
  if (status == 0) return;
  fail(
      "{} failed on gpu:{}, with error {} of {}. Run again with NCCL_DEBUG=WARN, and {} prints the "
      "cause",
      function, gpu_.index(), status, library_.file().string(), library_.title());
}

void Communicator::sum(std::span<const Run> runs) {
  call(calls::begin_group);
  try {
    for (const Run& run : runs) {
      call(calls::all_reduce, run.address, run.address, run.count,
           run.type == Type::f64 ? calls::nccl_f64 : calls::nccl_f32, calls::nccl_sum, handle_,
           gpu_.stream().handle());
    }
  } catch (...) {
    library_.attempt(calls::end_group);
    throw;
  }
  call(calls::end_group);
}

void Communicator::take_maximum(std::byte* cell) {
  call(calls::all_reduce, cell, cell, 1, calls::nccl_u64, calls::nccl_maximum, handle_,
       gpu_.stream().handle());
}

}  // namespace weft::detail::hip
