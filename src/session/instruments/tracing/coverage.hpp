#pragma once

#include <span>
#include <string>

#include "analysis/focus.hpp"
#include "attach/target.hpp"
#include "capture/capture.hpp"

namespace forge_stat::session {

// Adds the tasks of one run to those that the reports are about, and words what they cover.
void add_to_focus(analysis::Focus& focus, const attach::Target& target,
                  const capture::AttachedTasks& attached, std::span<const std::string> cgroups);

}  // namespace forge_stat::session
