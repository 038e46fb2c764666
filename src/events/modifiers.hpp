#pragma once

#include <string_view>

#include "events/event.hpp"

namespace forge_stat::events {

struct Modifiers {
  bool user = false;
  bool kernel = false;
  bool hypervisor = false;
  bool non_idle = false;
  bool guest = false;
  bool host = false;
  bool most_precise = false;
  bool pinned = false;
  bool exclusive = false;
  unsigned precise = 0;

  // Adds those that `letters` name. Throws EventTextError.
  void add(std::string_view letters);

  [[nodiscard]] bool chooses_levels() const { return user || kernel || hypervisor; }
  void apply_to(Event& event) const;
};

bool only_modifier_letters(std::string_view text);

}  // namespace forge_stat::events
