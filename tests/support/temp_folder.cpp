#include "support/temp_folder.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/error.hpp"

namespace forge_stat {

TempFolder::TempFolder() : path_("/tmp/forge-stat-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw system_error("mkdtemp", errno);
  chmod(path_.c_str(), 01777);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempFolder::operator/(std::string_view name) const {
  return path_ + "/" + std::string(name);
}

void TempFolder::write(std::string_view name, std::string_view content) const {
  const std::filesystem::path file = *this / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
}

}  // namespace forge_stat
