#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace forge_stat::session {

// --control: commands come in on one descriptor, and are acknowledged on another.
class ControlChannel {
 public:
  // `spec` is fd:CTL[,ACK] or fifo:CTL[,ACK]. Throws Error.
  explicit ControlChannel(std::string_view spec);

  // -1 once the other end has closed.
  [[nodiscard]] int fd() const { return commands_.get(); }

  // Reads once, so call it when fd() is readable.
  std::vector<std::string> receive();

  void acknowledge() const;

 private:
  Fd commands_;
  Fd acks_;
  std::string unfinished_;
};

}  // namespace forge_stat::session
