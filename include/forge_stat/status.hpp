#pragma once

#include <cstdint>

namespace forge_stat {

/// Zero, not counted and not supported are three different things.
enum class Status : std::uint8_t {
  counted,        ///< There is a value, and it may be a true zero.
  not_counted,    ///< The event opened, but what it read says nothing about the target.
  not_supported,  ///< The event could not be opened.
};

}  // namespace forge_stat
