#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace forge_stat::tables {

// Where something stands in a table's file.
struct Place {
  std::string file;
  std::size_t offset = 0;

  // "FILE:LINE:COLUMN". It reads the file to count the lines, so call it only for a message.
  [[nodiscard]] std::string to_string() const;

  bool operator==(const Place&) const = default;
};

// An Error that reads "FILE:LINE:COLUMN: the table is damaged: PROBLEM".
Error damaged(const Place& place, std::string_view problem);

// quote(), cut short so that a message stays readable whatever a table holds.
std::string excerpt(std::string_view text);

}  // namespace forge_stat::tables
