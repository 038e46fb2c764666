#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/cpu_set.hpp"

namespace forge_stat::check {

enum class Program : std::uint8_t {
  plain,
  // The kernel stops counting at an unreadable program, just as it does at a setuid one.
  unreadable,
};

// A child of the calling thread that does nothing until told. Destroying it ends it.
class Child {
 public:
  virtual ~Child() = default;

  [[nodiscard]] virtual pid_t pid() const = 0;
  virtual void fault(unsigned pages) = 0;
  virtual void burn(std::uint64_t ns) = 0;

  // Has it fork workers one after another, each of which faults and exits. Returns at once: call
  // working() until it says false.
  virtual void start_workers(unsigned workers, unsigned pages_each) = 0;
  virtual bool working() = 0;

  // These return once the child is gone. The program does next to nothing.
  virtual void exec(Program program) = 0;
  virtual void exit() = 0;
};

// The PMU of one type of core.
struct CorePmu {
  std::uint32_t type = 0;
  CpuSet cpus;  // Empty if all cores are alike.
  bool has_slots = false;
};

// What rules need besides perf_event itself: work to count, children and facts about the machine.
// Tests have a fake one. A method that cannot do its job throws Error.
class Harness {
 public:
  virtual ~Harness() = default;

  // On the calling thread: one user-mode fault for each page, CPU time, and a context switch.
  virtual void fault(unsigned pages) = 0;
  virtual void burn(std::uint64_t ns) = 0;
  virtual void sleep() = 0;

  virtual std::unique_ptr<Child> start_child() = 0;

  // An open descriptor that is no event. The harness owns it.
  virtual int foreign_descriptor() = 0;
  // Tries to make room for that many more descriptors, for as long as the harness lives.
  virtual void allow_descriptors(std::size_t count) = 0;

  virtual std::vector<CorePmu> core_pmus() = 0;
  virtual std::optional<std::uint32_t> pmu_type(std::string_view name) = 0;
  // `name` is "system/event".
  virtual std::optional<std::uint64_t> tracepoint_id(std::string_view name) = 0;
  // Whether the administrator lets user space read hardware counters, if that can be told.
  virtual std::optional<bool> user_reads_allowed() = 0;
  // The errno that keeps us from handing a descriptor to an io_uring, or 0.
  virtual int background_release_error() = 0;
};

std::unique_ptr<Harness> make_linux_harness();

}  // namespace forge_stat::check
