#include "events/probe_points.hpp"

#include <algorithm>

#include "events/modifiers.hpp"

namespace forge_stat::events {

std::optional<ProbePointName> ProbePointName::parse(std::string_view text) {
  ProbePointName name{.prefix = text.substr(0, text.find(':') + 1)};
  name.on_return = name.prefix == "uretprobe:" || name.prefix == "kretprobe:";
  const std::string_view rest = text.substr(name.prefix.size());
  if (name.prefix == "kprobe:" || name.prefix == "kretprobe:") {
    name.kind = Kind::kernel;
    name.target = rest;
    return name;
  }
  if (name.prefix == "usdt:") {
    name.kind = Kind::marker;
  } else if (name.prefix != "uprobe:" && !name.on_return) {
    return std::nullopt;
  }
  name.file = rest.substr(0, rest.find(':'));
  name.target = rest.substr(std::min(name.file.size() + 1, rest.size()));
  return name;
}

std::string_view ProbePointName::modifiers() const {
  const std::size_t colon = target.rfind(':');
  const bool is_in_name = colon == target.npos || colon == 0 || target[colon - 1] == ':' ||
                          (kind == Kind::marker && colon == target.find(':'));
  return !is_in_name && only_modifier_letters(target.substr(colon + 1)) ? target.substr(colon + 1)
                                                                        : std::string_view();
}

}  // namespace forge_stat::events
