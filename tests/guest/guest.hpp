#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <string>

#include "base/file.hpp"

namespace forge_stat {

class Guest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(std::getenv("FORGE_STAT_GUEST"), nullptr)
        << "These tests change sysctls and mounts. Run them with `scripts/test guest`.";
  }

  static void set_sysctl(const std::string& name, int value) {
    const std::string path = "/proc/sys/kernel/" + name;
    std::ofstream(path) << value;
    ASSERT_EQ(read_integer(path), value);
  }
};

}  // namespace forge_stat
