#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace forge_stat::capture {

// A private file whose room on the disk is claimed before it is needed, so that a full disk is
// known while there is still time to end the file properly. Failures are kept, not thrown.
class CappedFile {
 public:
  // Throws Error if it cannot be written. An existing file is untouched until begin(), and a new
  // one is removed if begin() is never called.
  CappedFile(std::string path, std::uint64_t cap);
  ~CappedFile();

  void begin();
  [[nodiscard]] bool begun() const { return begun_; }

  // Returns how large the file may now become: less than `wanted` at the cap or on a full disk.
  std::uint64_t claim(std::uint64_t wanted);

  bool write(std::uint64_t offset, std::string_view bytes);
  void close(std::uint64_t size);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::uint64_t cap() const { return cap_; }
  [[nodiscard]] int error() const { return error_; }  // The first errno.

 private:
  void fail(int error) { error_ = error_ != 0 ? error_ : error; }

  std::string path_;
  std::uint64_t cap_;
  Fd fd_;
  bool created_ = false;
  bool regular_ = false;
  bool begun_ = false;
  std::uint64_t claimed_ = 0;
  int error_ = 0;
};

}  // namespace forge_stat::capture
