#pragma once

#include "kernel/kernel.hpp"

namespace forge_stat::session {

// Whether a task writes its own counts when it exits, which this tries with a child. Linux 6.1 and
// 6.12 accept inherit_stat, but write nothing.
bool tasks_report_counts(kernel::Kernel& kernel);

}  // namespace forge_stat::session
