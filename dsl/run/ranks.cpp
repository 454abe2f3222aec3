#include <weft/run/ranks.hpp>
#include "dsl/core/fail.hpp"
#include "dsl/graph/node.hpp"
#include "dsl/graph/random_state.hpp"

#include <cstdlib>

namespace weft::detail {

void check_lone_rank(std::source_location where) {
  struct Variable {
    const char* name;
    /// Its value for a process that was started alone.
    long alone;
  };
  // The first that is set decides. An mpirun may run inside Slurm's srun, so Slurm comes late.
  constexpr Variable variables[] = {
      {"OMPI_COMM_WORLD_SIZE", 1}, {"MV2_COMM_WORLD_SIZE", 1},  {"PMI_SIZE", 1},
      {"MPI_LOCALNRANKS", 1},      {"SLURM_STEP_NUM_TASKS", 1}, {"PMIX_RANK", 0}};
  for (const auto& [name, alone] : variables) {
    const char* const value = std::getenv(name);
    if (value == nullptr) continue;
    if (std::strtol(value, nullptr, 10) <= alone) return;
    fail_at(where,
            "the launcher started several processes ({} is {}), but MPI made this one rank 0 of 1. "
            "Use the mpirun of the MPI that the program is linked with, or srun's --mpi option. "
            "Ubuntu 24.04's MPICH doesn't work with its own mpirun, so use mpirun.openmpi there",
            name, value);
  }
}

void set_noise_stream(std::uint32_t stream) { noise_stream = stream; }

bool& holds_gradient(const NodeRef& parameter) { return parameter->tensor().holds_gradient; }

}  // namespace weft::detail
