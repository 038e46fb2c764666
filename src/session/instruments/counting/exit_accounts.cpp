#include "session/instruments/counting/exit_accounts.hpp"

#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>

namespace forge_stat::session {
namespace {

// Zeros stand for whatever `bytes` is too short to hold.
template <typename Struct>
Struct front_of(std::string_view bytes) {
  Struct value{};
  if (!bytes.empty()) std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

std::string_view netlink_attribute(std::string_view list, std::uint16_t type) {
  while (list.size() >= sizeof(nlattr)) {
    const auto header = front_of<nlattr>(list);
    if (header.nla_len < sizeof header) break;
    if ((header.nla_type & NLA_TYPE_MASK) == type)
      return list.substr(sizeof header, header.nla_len - sizeof header);
    list.remove_prefix(std::min<std::size_t>(list.size(), NLA_ALIGN(header.nla_len)));
  }
  return {};
}

}  // namespace

// The kernel forgets a listener when its socket is closed.
ExitAccounts::ExitAccounts(const CpuSet& cpus)
    : socket_(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_GENERIC)) {
  const int room = 16 << 20;
  setsockopt(socket_.get(), SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof room);
  if (!request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME, TASKSTATS_GENL_NAME) ||
      !request(family_, TASKSTATS_CMD_GET, TASKSTATS_CMD_ATTR_REGISTER_CPUMASK, cpus.to_string()))
    socket_.reset();
}

// The kernel has answered by the time that send() returns.
bool ExitAccounts::request(std::uint16_t family, std::uint8_t command, std::uint16_t attribute,
                           std::string_view text) {
  struct {
    nlmsghdr message;
    genlmsghdr generic;
    nlattr attribute;
  } head{};
  std::string packet(sizeof head + NLA_ALIGN(text.size() + 1), '\0');
  head.message = {static_cast<std::uint32_t>(packet.size()), family, NLM_F_REQUEST | NLM_F_ACK};
  head.generic = {command, 1};
  head.attribute = {static_cast<std::uint16_t>(sizeof(nlattr) + text.size() + 1), attribute};
  std::memcpy(packet.data(), &head, sizeof head);
  text.copy(packet.data() + sizeof head, text.size());
  answer_.reset();
  if (send(socket_.get(), packet.data(), packet.size(), 0) < 0) return false;
  while (!answer_ && read_message()) {
  }
  return answer_ == 0;
}

bool ExitAccounts::read_message() {
  std::array<char, 4096> buffer;
  const ssize_t got = recv(socket_.get(), buffer.data(), buffer.size(), 0);
  // An account that the socket had no room for is missed when it is asked for.
  if (got < 0) return errno == ENOBUFS;
  const std::string_view message(buffer.data(), got);
  if (message.size() < NLMSG_HDRLEN + GENL_HDRLEN) return false;
  const std::uint16_t type = front_of<nlmsghdr>(message).nlmsg_type;
  const std::string_view attributes = message.substr(NLMSG_HDRLEN + GENL_HDRLEN);
  if (type == NLMSG_ERROR) {
    answer_ = front_of<int>(message.substr(NLMSG_HDRLEN));
  } else if (type == GENL_ID_CTRL) {
    family_ = front_of<std::uint16_t>(netlink_attribute(attributes, CTRL_ATTR_FAMILY_ID));
  } else {
    const std::string_view task = netlink_attribute(attributes, TASKSTATS_TYPE_AGGR_PID);
    const std::string_view bytes = netlink_attribute(task, TASKSTATS_TYPE_STATS);
    const auto stats = front_of<taskstats>(bytes);
    // Version 15 alone moved the fields.
    if (bytes.size() < offsetof(taskstats, hiwater_vm) || stats.version == 15) return true;
    accounts_[front_of<pid_t>(netlink_attribute(task, TASKSTATS_TYPE_PID))] = {
        {.user_ns = stats.ac_utime * kMicrosecond,
         .system_ns = stats.ac_stime * kMicrosecond,
         .max_rss = stats.hiwater_rss * 1024},
        round_};
  }
  return true;
}

void ExitAccounts::receive(const std::function<bool(pid_t)>& is_ours) {
  constexpr std::uint64_t kRoundsToWait = 4;
  ++round_;
  while (works() && read_message()) {
  }
  std::erase_if(accounts_, [&](const auto& entry) {
    return entry.second.round + kRoundsToWait < round_ && !is_ours(entry.first);
  });
}

std::optional<kernel::Usage> ExitAccounts::take(pid_t tid) {
  const auto account = accounts_.extract(tid);
  return account ? std::optional(account.mapped().usage) : std::nullopt;
}

}  // namespace forge_stat::session
