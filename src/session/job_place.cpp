#include "session/job_place.hpp"

#include <sys/utsname.h>

#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::session {
namespace {

std::optional<std::uint64_t> number_in_environment(const char* name) {
  const auto number = parse_unsigned(environment_value(name));
  return number <= INT32_MAX ? number : std::nullopt;
}

// A batch script and salloc's shell have a rank too, but only srun starts the tasks of a step.
bool is_slurm_task() {
  if (environment_value("SLURM_STEP_ID").empty())
    return environment_value("ENVIRONMENT") != "BATCH";
  return number_in_environment("SLURM_STEP_ID").has_value();
}

std::string slurm_step() {
  const std::string_view job = environment_value("SLURM_JOB_ID");
  const std::string_view step = environment_value("SLURM_STEP_ID");
  return step.empty() ? std::string(job) : fmt::format("{}.{}", job, step);
}

}  // namespace

JobPlace own_job_place() {
  utsname system{};
  uname(&system);
  JobPlace place{system.nodename};
  const auto launched_by = [&](const char* rank, const char* ranks) {
    place.rank = number_in_environment(rank);
    place.ranks = place.rank ? number_in_environment(ranks) : std::nullopt;
    return place.rank.has_value();
  };
  // Inside an allocation, mpirun starts its helpers with srun, and ranks inherit Slurm's variables
  // from those. So Slurm comes last.
  if (launched_by("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")) {
    place.job = environment_value("PMIX_NAMESPACE");
    if (place.job.empty()) place.job = environment_value("OMPI_MCA_ess_base_jobid");
  } else if (launched_by("PMI_RANK", "PMI_SIZE")) {
    if (!environment_value("SLURM_STEP_ID").empty()) place.job = slurm_step();
  } else if (is_slurm_task() && launched_by("SLURM_PROCID", "SLURM_NTASKS")) {
    if (const auto tasks = number_in_environment("SLURM_STEP_NUM_TASKS")) place.ranks = tasks;
    place.job = slurm_step();
  }
  return place;
}

}  // namespace forge_stat::session
