#pragma once

#include <linux/perf_event.h>

#include <cerrno>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "events/tracefs.hpp"

namespace forge_stat {

// An event as forge-stat is given it, and as a peer is: encoded here, without our resolver.
struct NamedAttr {
  std::string name;
  perf_event_attr attr{};
};

using NamedAttrs = std::vector<NamedAttr>;

// In user mode only, which needs no privilege.
inline NamedAttr software_event(const std::string& name, std::uint64_t config) {
  return {name + ":u",
          {.type = PERF_TYPE_SOFTWARE,
           .size = sizeof(perf_event_attr),
           .config = config,
           .exclude_kernel = 1,
           .exclude_hv = 1}};
}

// Throws Error if this user cannot read tracefs.
inline NamedAttr tracepoint_event(const std::string& system, const std::string& event) {
  const events::TracefsLocation tracefs = events::locate_tracefs({});
  if (tracefs.path.empty()) throw Error(tracefs.problem);
  const std::string path = tracefs.path + "/events/" + system + "/" + event + "/id";
  const auto id = read_integer(path);
  if (!id) throw system_error(path, errno);
  return {system + ":" + event,
          {.type = PERF_TYPE_TRACEPOINT,
           .size = sizeof(perf_event_attr),
           .config = static_cast<std::uint64_t>(*id)}};
}

inline std::vector<perf_event_attr> attrs_of(const NamedAttrs& events) {
  std::vector<perf_event_attr> attrs;
  for (const NamedAttr& event : events) attrs.push_back(event.attr);
  return attrs;
}

// As written after -e.
inline std::string text_of(const NamedAttrs& events, bool grouped) {
  std::string text;
  for (const NamedAttr& event : events) text += (text.empty() ? "" : ",") + event.name;
  return grouped ? "{" + text + "}" : text;
}

}  // namespace forge_stat
