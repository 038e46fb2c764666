#pragma once

#include "result/machine_info.hpp"

namespace forge_stat::session {

// This host, and the rank that Open MPI, MPICH or Slurm has given this process in its environment.
JobPlace own_job_place();

}  // namespace forge_stat::session
