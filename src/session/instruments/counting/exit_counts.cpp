#include "session/instruments/counting/exit_counts.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "capture/ring.hpp"
#include "count/counter_set.hpp"

namespace forge_stat::session {

// If it cannot be tried, the run itself will fail, and say why.
bool tasks_report_counts(kernel::Kernel& kernel) {
  const int cpu = sched_getcpu();
  perf_event_attr attr = count::with_timed_records(kernel::dummy_attr());
  attr.disabled = 0;
  attr.inherit = attr.inherit_stat = 1;
  const kernel::EventFd event(kernel, attr, {0, cpu});
  capture::Ring ring(kernel, cpu, 1);
  if (!event || ring.error() != 0 || kernel.set_output(event.get(), ring.fd()) != 0) return true;

  // Without a signal for its end, nothing else sees this child.
  const auto child = static_cast<pid_t>(syscall(SYS_clone, 0, 0, 0, 0, 0));
  if (child == 0) _exit(0);
  if (child < 0) return true;
  while (waitpid(child, nullptr, __WALL) < 0 && errno == EINTR) continue;
  std::string buffer;
  return !ring.take(buffer).empty();
}

}  // namespace forge_stat::session
