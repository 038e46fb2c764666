#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/cpu_set.hpp"
#include "base/fd.hpp"
#include "kernel/usage.hpp"

namespace forge_stat::session {

// The kernel's taskstats: the ticks in each mode and the peak memory of every task that exits on
// this machine. It needs CAP_NET_ADMIN, outside any container.
class ExitAccounts {
 public:
  explicit ExitAccounts(const CpuSet& cpus);

  [[nodiscard]] bool works() const { return static_cast<bool>(socket_); }

  // Collects what has come. An account that has waited for a few calls is of some other task and
  // is dropped, unless `is_ours`.
  void receive(const std::function<bool(pid_t tid)>& is_ours);
  std::optional<kernel::Usage> take(pid_t tid);

 private:
  struct Account {
    kernel::Usage usage;
    std::uint64_t round = 0;
  };

  bool request(std::uint16_t family, std::uint8_t command, std::uint16_t attribute,
               std::string_view text);
  bool read_message();

  Fd socket_;
  std::uint16_t family_ = 0;
  std::optional<int> answer_;  // To the last request: 0, or -errno.
  std::uint64_t round_ = 0;
  std::unordered_map<pid_t, Account> accounts_;
};

}  // namespace forge_stat::session
