#pragma once

#include <string>
#include <string_view>

namespace forge_stat {

// A folder that anyone may use, removed with its contents when the test ends.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(std::string_view name) const;

  // Creates the folders on the way.
  void write(std::string_view name, std::string_view content) const;

 private:
  std::string path_;
};

}  // namespace forge_stat
