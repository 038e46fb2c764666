#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/focus.hpp"
#include "result/profile.hpp"

namespace forge_stat::analysis {

struct ProfileReport {
  struct Row {
    std::uint32_t function = 0;
    std::uint64_t self = 0;
    std::uint64_t inclusive = 0;  // A stack counts once, however often the function is in it.
  };
  struct Event {
    std::vector<Row> rows;  // Largest self first.
    bool has_stacks = true;
    std::optional<std::uint64_t> lost;
  };

  Profile profile;
  std::vector<Event> events;  // One for each of the profile's.
  Coverage coverage;
};

inline constexpr std::size_t kProfileLines = 20;

std::vector<ProfileReport::Row> rank_functions(const Profile& profile, const EventProfile& event);
SectionPtr profile_section(ProfileReport report);

}  // namespace forge_stat::analysis
