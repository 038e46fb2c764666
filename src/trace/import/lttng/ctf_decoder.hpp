#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/fd.hpp"
#include "trace/import/lttng/ctf_staging.hpp"
#include "trace/import/lttng/module/babeltrace.hpp"

namespace forge_stat::trace {

// Runs the library in a child process, so that we survive whatever a damaged trace does to it.
class CtfDecoder {
 public:
  struct Message {
    CtfHeader header;
    std::string_view body;  // Valid until the next one is read.
  };

  CtfDecoder(const BabeltraceModule& module, const CtfFiles& files, const CtfStaging& staging);
  CtfDecoder(const CtfDecoder&) = delete;
  CtfDecoder& operator=(const CtfDecoder&) = delete;
  ~CtfDecoder();

  // Nothing if the child has crashed or had to be stopped. failure() then says which.
  std::optional<Message> next();
  [[nodiscard]] std::string_view failure() const { return failure_; }

 private:
  bool fill(std::size_t bytes);
  bool await_child();

  pid_t child_ = -1;
  Fd pipe_;
  std::uint64_t patience_ns_;  // How much CPU time the child may use without a word.
  std::string buffer_;
  std::size_t start_ = 0;  // Of the bytes that are not yet taken.
  std::size_t end_ = 0;
  std::string_view failure_;
};

}  // namespace forge_stat::trace
