#pragma once

#include <string>
#include <vector>

#include "forge_stat/results.hpp"

namespace forge_stat {

// The strings that Counts point into, shared by every copy of the Results.
struct Results::Texts {
  struct Event {
    std::string typed_name;
    std::string name;
    std::string unit;
    std::string reason;
  };
  std::vector<Event> events;
  std::vector<std::string> notes;
};

}  // namespace forge_stat
