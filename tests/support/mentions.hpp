#pragma once

#include <gtest/gtest.h>

#include <string_view>

namespace forge_stat {

inline testing::AssertionResult mentions(std::string_view text, std::string_view phrase) {
  if (text.find(phrase) != std::string_view::npos) {
    return testing::AssertionSuccess() << "'" << phrase << "' is in:\n" << text;
  }
  return testing::AssertionFailure() << "no '" << phrase << "' in:\n" << text;
}

}  // namespace forge_stat
